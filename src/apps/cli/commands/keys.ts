import type { Command } from 'commander';
import { RIGHTS } from '../../../operations/access/caller.ts';
import type { IssuedKey, Key, RevokedKey } from '../../../operations/access/requests.ts';
import { Gateway, type GatewayOptions, withGatewayOptions } from '../gateway.ts';
import { duration, secondsIn, wholeNumber } from '../numbers.ts';
import { printable, show } from '../terminal.ts';

interface CreateOptions extends GatewayOptions {
  readonly streams: string[];
  readonly rights?: string[];
  readonly origins?: string[];
  readonly expires?: string;
  readonly rateLimit?: number;
}

/** For an option that may be repeated, or hold several values with commas between. */
const several = (text: string, before: string[] = []): string[] => [
  ...before,
  ...text.split(',').map((each) => each.trim()),
];

export function register(program: Command): void {
  const keys = program.command('keys').description('create, list, rotate and revoke keys');
  const command = (usage: string, description: string): Command =>
    withGatewayOptions(keys.command(usage))
      .description(description)
      .option('--json', 'print one JSON object a key');

  command('create <name>', 'create a key, and print its secret this once')
    .requiredOption(
      '--streams <patterns>',
      "with commas between, such as 'shop/*,iot/door'",
      several
    )
    .option('--rights <rights>', `of ${RIGHTS.join(', ')} (default: write)`, several)
    .option('--origins <origins>', 'make it safe to publish in pages of these origins', several)
    .option('--expires <when>', 'an ISO date or time, or a duration such as 90d')
    .option('--rate-limit <count>', 'requests a minute', wholeNumber(1))
    .action(create);
  command('list', 'list the keys that are no wider than this one').action(list);
  command('self', 'tell which key this is, and what it may do').action(
    async (options: GatewayOptions) =>
      showKey(await new Gateway(options).json<Key>('GET', '/keys/self'), options)
  );
  command('rotate <id>', 'give a key a new secret, and print it this once')
    .option(
      '--overlap <duration>',
      'how long the old secret goes on working, such as 24h',
      duration
    )
    .action(rotate);
  command('issued <id>', 'list the keys that a key made or rotated, also through others').action(
    issued
  );
  command('revoke <id>', 'revoke a key, everywhere within 15 seconds')
    .option('--cascade', 'also revoke the keys that "keys issued" lists')
    .action(revoke);
}

async function create(name: string, options: CreateOptions): Promise<void> {
  const { streams, rights = ['write'], origins, expires, rateLimit } = options;
  const seconds = secondsIn(expires ?? '');
  const expiresAt = seconds === undefined ? expires : new Date(Date.now() + seconds * 1000);
  const body = { name, streams, rights, origins, expiresAt, rateLimit };
  showSecret(await new Gateway(options).json('POST', '/keys', body), options);
}

async function list(options: GatewayOptions): Promise<void> {
  for await (const key of new Gateway(options).items<Key>('/keys')) showKey(key, options);
}

async function rotate(id: string, options: GatewayOptions & { overlap?: number }): Promise<void> {
  const body = { overlapSeconds: options.overlap };
  showSecret(await new Gateway(options).json('POST', `${pathOf(id)}/rotate`, body), options);
}

async function issued(id: string, options: GatewayOptions): Promise<void> {
  const keys = new Gateway(options).items<Key>(`${pathOf(id)}/issued`);
  for await (const key of keys) showKey(key, options);
}

async function revoke(id: string, options: GatewayOptions & { cascade?: boolean }): Promise<void> {
  const path = `${pathOf(id)}?cascade=${options.cascade ?? false}`;
  const key = await new Gateway(options).json<RevokedKey>('DELETE', path);
  const [revoked, left] = key.cascade ? [[key, ...key.issued], []] : [[key], key.issued];
  const advice = [
    'It made or rotated these keys, directly or through others, and they still work:',
    ...left.map((each) => `  ${lineOf(each)}`),
    `To revoke them too: lakegate keys revoke ${id} --cascade`,
  ];
  const lines = revoked.map((each) => `Revoked ${lineOf(each)}`);
  show(options, key, ...lines, ...(left.length > 0 ? advice : []));
}

/** A secret given by mistake must not get into a URL, and from there into logs. */
function pathOf(id: string): string {
  if (/^key_\w+$/.test(id)) return `/keys/${id}`;
  throw new Error('Give the id of the key, which starts with "key_". "lakegate keys list" has it.');
}

function showKey(key: Key, options: GatewayOptions): void {
  show(options, key, lineOf(key));
}

/** Standard output gets the secret alone, so that a script can capture it. */
function showSecret(key: IssuedKey, { json }: GatewayOptions): void {
  if (!json) console.error(`${lineOf(key)}\nKeep this secret now. It is not shown again.`);
  console.log(json ? JSON.stringify(key) : key.key);
}

function lineOf({
  id,
  name,
  rights,
  streams,
  origins,
  expiresAt,
  rateLimit,
  previousExpiresAt,
}: Key): string {
  const isPast = (time: string): boolean => Date.parse(time) <= Date.now();
  const parts = [
    id,
    name,
    `${rights.join(',')} on ${streams.join(',')}`,
    origins && `publishable on ${origins.join(',')}`,
    expiresAt && `${isPast(expiresAt) ? 'expired' : 'expires'} ${expiresAt}`,
    rateLimit && `${rateLimit}/min`,
    previousExpiresAt && !isPast(previousExpiresAt) && `old secret until ${previousExpiresAt}`,
  ];
  return printable(parts.filter(Boolean).join('  '));
}
