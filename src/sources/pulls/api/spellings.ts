type Spell = (secret: string) => string;

/** Base64 or hex that is shorter than this turns up in data by chance. */
const LEAST_ENCODED_LENGTH = 6;

const HTML: Readonly<Record<string, string>> = {
  '&': '&amp;',
  '<': '&lt;',
  '>': '&gt;',
  '"': '&quot;',
  "'": '&#39;',
};

const inJson: Spell = (secret) => JSON.stringify(secret).slice(1, -1);
const hex: Spell = (secret) => Buffer.from(secret).toString('hex');
const codeOf = (char: string): string => char.charCodeAt(0).toString(16).padStart(4, '0');

function encoded(spell: Spell): Spell {
  return (secret) => (spell(secret).length < LEAST_ENCODED_LENGTH ? secret : spell(secret));
}

/** What a secret comes to inside a longer text, in which it starts so far into a group of three. */
function amidBase64(lead: number, alphabet: 'base64' | 'base64url'): Spell {
  return encoded((secret) => {
    const bytes = Buffer.from(' '.repeat(lead) + secret);
    return bytes.toString(alphabet).slice(Math.ceil((lead * 4) / 3), (bytes.length * 4) / 3);
  });
}

const inBase64 = (alphabet: 'base64' | 'base64url'): Spell[] => [
  encoded((secret) => Buffer.from(secret).toString(alphabet).replaceAll('=', '')),
  ...[0, 1, 2].map((lead) => amidBase64(lead, alphabet)),
];

/** The ways in which a source writes a secret. Stored links name them by index, so only append. */
export const SPELLINGS: readonly Spell[] = [
  (secret) => secret,
  encodeURIComponent,
  (secret) => new URLSearchParams({ '': secret }).toString().slice(1),
  (secret) => inJson(secret).replaceAll('/', '\\/'),
  (secret) => encodeURIComponent(secret).replace(/%../g, (byte) => byte.toLowerCase()),
  inJson,
  (secret) => encodeURIComponent(encodeURIComponent(secret)),
  // As Python quotes a URL, and as a browser leaves a query.
  (secret) => encodeURIComponent(secret).replaceAll('%2F', '/'),
  encodeURI,
  (secret) => inJson(inJson(secret)),
  // As .NET, Go and Gson, and Python escape JSON.
  (secret) => secret.replace(/[+&<>'"`]|[^ -~]/g, (char) => `\\u${codeOf(char).toUpperCase()}`),
  (secret) => inJson(secret).replace(/[&<>]/g, (char) => `\\u${codeOf(char)}`),
  (secret) => inJson(secret).replace(/[&<>=']/g, (char) => `\\u${codeOf(char)}`),
  (secret) => inJson(secret).replace(/[^ -~]/g, (char) => `\\u${codeOf(char)}`),
  (secret) => secret.replace(/[&<>"']/g, (char) => HTML[char] as string),
  (secret) => secret.replaceAll('"', '""'),
  encoded(hex),
  encoded((secret) => hex(secret).toUpperCase()),
  ...inBase64('base64'),
  ...inBase64('base64url'),
];
