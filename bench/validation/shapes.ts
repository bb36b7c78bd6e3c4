import { MAX_TEXT_BYTES } from '../../src/contracts/validation/runtime/windowed.ts';

export const DOCUMENT_BYTES = 25 * 2 ** 20;

type Member = (index: number) => string;

const name = (index: number): string => `"${(36 ** 4 + index).toString(36)}"`;

const huge: Member = (index) => `${1 + (index % 9)}e${400 + (Math.floor(index / 9) % 999_000)}`;

/** Documents that cost the most memory for their size. The second part is each one's member. */
export const shapes: Record<string, readonly [brackets: string, member: Member]> = {
  'Empty objects': ['[]', () => '{}'],
  'Nested arrays': ['[]', () => `${'['.repeat(20)}${']'.repeat(20)}`],
  'Objects with an index for a key': ['[]', () => '{"34":0}'],
  'Objects that share no key': ['[]', (index) => `{${name(index)}:0}`],
  'One object': ['{}', (index) => `${name(index)}:0`],
  'Distinct integers': ['[]', String],
  'Numbers that no double holds': ['[]', huge],
  'Strings of 6 MiB, not Latin-1': [
    '[]',
    (index) => `"€${index}${'a'.repeat(MAX_TEXT_BYTES - 8)}"`,
  ],
  'The same, with an escape': ['[]', (index) => `"€\\n${index}${'a'.repeat(MAX_TEXT_BYTES - 8)}"`],
};

export function documentOf(shape: string): Uint8Array {
  const [brackets, member] = shapes[shape] as (typeof shapes)[string];
  const [open, close] = [
    brackets.slice(0, brackets.length / 2),
    brackets.slice(brackets.length / 2),
  ];
  const bytes = Buffer.alloc(DOCUMENT_BYTES);
  let length = 0;
  for (let index = 0; ; index++) {
    const text = (index === 0 ? open : ',') + member(index);
    if (length + Buffer.byteLength(text) + close.length > bytes.length) break;
    length += bytes.write(text, length);
  }
  return bytes.subarray(0, length + bytes.write(close, length));
}

/** Is beyond the screen, and visits every value with the keywords that hold the most while they work. */
export const demandingSchema = {
  items: { $ref: '#' },
  additionalProperties: { $ref: '#' },
  uniqueItems: true,
  maxProperties: 1e9,
  minimum: 0,
  pattern: '^(?!x)',
};
