// A form becomes JSON before anything keeps it. Its text has a character for each byte throughout:
// `URLSearchParams` and `qs` would replace bytes that are not UTF-8, which the pipeline must see.

import { MIB } from '../../base/units.ts';
import { SPACE } from '../../canonical/ascii.ts';
import { bufferOf } from '../../canonical/bytes.ts';
import { payloadTooLarge } from '../../formats/payload.ts';

/** A lone field of JSON is decoded in place, and so may be as large as any webhook. */
const MAX_FORM_BYTES = 2 * MIB;
const MAX_FIELDS = 10_000;
const AMPERSAND = 0x26;
const PERCENT = 0x25;
const PLUS = 0x2b;
const NESTED_NAME = /^([^[\]]+)((?:\[[^[\]]+\]){0,32})(\[\])?$/;

const DIGITS = Int8Array.from({ length: 256 }, (_, byte) => {
  const digit = Number.parseInt(String.fromCharCode(byte), 16);
  return Number.isNaN(digit) ? -1 : digit;
});

type Field = readonly [name: string, value: string];

/** Values are JSON. `isList` is set by a name that ends in `[]`. */
interface Leaf {
  readonly values: string[];
  readonly isList: boolean;
}
type Branch = Map<string, Branch | Leaf>;

/** curl and others put a form's label on any body, so it must also be one line that begins as a form. */
export function isForm(body: Uint8Array, contentType = ''): boolean {
  if (!/^application\/x-www-form-urlencoded\b/i.test(contentType)) return false;
  const line = lineOf(body);
  const head = line.toString('latin1', 0, 1024);
  return /^[\w%$@\x80-\xff][^\0- =,"{]*=/.test(head) && !line.includes('\n');
}

/** The most that reading a form's fields holds at once. */
export const formWorkingBytes = ({ length }: Uint8Array): number =>
  10 * Math.min(length, MAX_FORM_BYTES);

/**
 * The JSON in a form whose only field is one of `names`. GitHub and Slack call it `payload`. It
 * overwrites the body.
 */
export function payloadOfForm(
  body: Uint8Array,
  contentType = '',
  names: readonly string[] = []
): Uint8Array | undefined {
  if (!/^application\/x-www-form-urlencoded\b/i.test(contentType)) return undefined;
  const start = ['payload', ...names]
    .map((name) => `${encodeURIComponent(name)}=`)
    .find((each) => bufferOf(body).toString('latin1', 0, each.length) === each);
  if (start === undefined || body.includes(AMPERSAND)) return undefined;
  return unescaped(body.subarray(start.length));
}

export function fieldsOf(body: Uint8Array): Field[] {
  if (body.length > MAX_FORM_BYTES) {
    throw payloadTooLarge(`${MAX_FORM_BYTES} bytes of a form`, MAX_FORM_BYTES);
  }
  const pairs = lineOf(body)
    .toString('latin1')
    .split('&', MAX_FIELDS + 1);
  if (pairs.length > MAX_FIELDS) throw payloadTooLarge(`${MAX_FIELDS} fields`, MAX_FIELDS);
  const plain = (text: string): string =>
    bufferOf(unescaped(Buffer.from(text, 'latin1'))).toString('latin1');
  return pairs.filter(Boolean).map((pair) => {
    const at = pair.includes('=') ? pair.indexOf('=') : pair.length;
    return [plain(pair.slice(0, at)), plain(pair.slice(at + 1))];
  });
}

/** An object of the fields. Their values are text, but for the JSON in those that `jsonFields` names. */
export function jsonOfForm(body: Uint8Array, jsonFields: readonly string[] = []): Uint8Array {
  const holdJson = jsonFields.map((name) => Buffer.from(name).toString('latin1'));
  const fields = fieldsOf(body).map<Field>(([name, value]) => [
    name,
    holdJson.includes(name) && isJson(value) ? value : JSON.stringify(value),
  ]);
  return Buffer.from(jsonOf(treeOf(fields)), 'latin1');
}

/**
 * Names that contradict each other, as `a` and `a[b]` do, stay as they are. The others still nest,
 * or the pointers of sensitive fields and tokens would miss them.
 */
function treeOf(fields: readonly Field[]): Branch {
  const named = fields.map(([name, value]) => ({ name, value, ...placeOf(name) }));
  const root: Branch = new Map();
  // Each takes far more memory than its name.
  let branches = 0;
  const add = (path: readonly string[], value: string, isList: boolean): boolean => {
    let branch = root;
    for (const key of path.slice(0, -1)) {
      if (!branch.has(key) && ++branches > MAX_FIELDS) {
        throw payloadTooLarge(`${MAX_FIELDS} objects in a form`, MAX_FIELDS);
      }
      const next = branch.get(key) ?? new Map();
      if (!(next instanceof Map)) return false;
      branch.set(key, next);
      branch = next;
    }
    const last = path.at(-1) as string;
    const leaf = branch.get(last) ?? { values: [], isList };
    if (leaf instanceof Map) return false;
    leaf.values.push(value);
    branch.set(last, leaf);
    return true;
  };
  const flat = new Set<string>();
  for (const { path, value, isList } of named) if (!add(path, value, isList)) flat.add(path[0]);
  for (const first of flat) root.delete(first);
  for (const { name, path, value } of named) if (flat.has(path[0])) add([name], value, false);
  return root;
}

function placeOf(name: string): { path: [string, ...string[]]; isList: boolean } {
  const [, first = name, inner, brackets] = NESTED_NAME.exec(name) ?? [];
  return {
    path: [first, ...(inner ? inner.slice(1, -1).split('][') : [])],
    isList: brackets !== undefined,
  };
}

function jsonOf(node: Branch | Leaf): string {
  if (node instanceof Map) {
    return `{${Array.from(node, ([key, child]) => `${JSON.stringify(key)}:${jsonOf(child)}`)}}`;
  }
  return node.isList || node.values.length > 1 ? `[${node.values}]` : `${node.values}`;
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Without the line break that a file ends in. */
function lineOf(body: Uint8Array): Buffer {
  const end = bufferOf(body).toString('latin1', Math.max(0, body.length - 2));
  return bufferOf(body.subarray(0, body.length - (/\r?\n$/.exec(end)?.[0].length ?? 0)));
}

/** In place. */
function unescaped(bytes: Uint8Array): Uint8Array {
  let length = 0;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at] as number;
    const escaped = byte === PERCENT ? (digitAt(bytes, at + 1) << 4) | digitAt(bytes, at + 2) : -1;
    if (escaped >= 0) at += 2;
    bytes[length++] = escaped >= 0 ? escaped : byte === PLUS ? SPACE : byte;
  }
  return bytes.subarray(0, length);
}

function digitAt(bytes: Uint8Array, at: number): number {
  return DIGITS[bytes[at] ?? 0] as number;
}
