import { execFileSync, spawnSync } from 'node:child_process';
import { crc32, deflateRawSync } from 'node:zlib';
import fc from 'fast-check';
import { bytesOf } from './harness.ts';

export const hasProgram = (name: string) => !spawnSync(name, ['-h']).error;

/** With no size in the header, as when it is written to a pipe, unless the flags give one. */
export const zstd = (input: string | Uint8Array, ...flags: string[]) =>
  execFileSync('zstd', ['-qc', ...flags], { input, maxBuffer: 2 ** 28 });

export function fields(...sized: [bytes: number, value: number][]) {
  return Buffer.concat(
    sized.map(([bytes, value]) => {
      const field = Buffer.alloc(bytes);
      field.writeUIntLE(value, 0, bytes);
      return field;
    })
  );
}

/** Writes an archive whose fields a test can set to what no archiver would write. */
export function zip(
  files: Record<string, string | Uint8Array>,
  { method = 8, flags = 0, size = -1 } = {}
) {
  const entries: Uint8Array[] = [];
  const headers: Uint8Array[] = [];
  for (const [path, content] of Object.entries(files)) {
    const [name, plain] = [Buffer.from(path), bytesOf(content)];
    const data = method === 8 ? deflateRawSync(plain) : method === 93 ? zstd(plain) : plain;
    const common = Buffer.concat([
      fields([2, 20], [2, flags], [2, method], [4, 0], [4, crc32(plain)], [4, data.length]),
      fields([4, size < 0 ? plain.length : size], [2, name.length], [2, 0]),
    ]);
    const offset = Buffer.concat(entries).length;
    headers.push(
      fields([4, 0x02014b50], [2, 20]),
      common,
      Buffer.alloc(10),
      fields([4, offset]),
      name
    );
    entries.push(fields([4, 0x04034b50]), common, name, data);
  }
  const [body, directory] = [Buffer.concat(entries), Buffer.concat(headers)];
  const count = Object.keys(files).length;
  const end = fields(
    [4, 0x06054b50],
    [4, 0],
    [2, count],
    [2, count],
    [4, directory.length],
    [4, body.length],
    [2, 0]
  );
  return Buffer.concat([body, directory, end]);
}

/** Up to three changes to some bytes, each at a place and with a byte. */
export const damage = fc.array(
  fc.tuple(
    fc.constantFrom('flip', 'flip', 'set', 'insert', 'drop', 'cut'),
    fc.noBias(fc.nat()),
    fc.oneof(fc.constantFrom(0, 0xff), fc.nat(255))
  ),
  { maxLength: 3 }
);

export function damaged(
  bytes: Uint8Array,
  changes: readonly (readonly [string, number, number])[]
) {
  const all = [...bytes];
  for (const [kind, place, byte] of changes) {
    const at = place % (all.length || 1);
    if (kind === 'flip') all[at] ^= 1 << (byte % 8);
    else if (kind === 'set') all[at] = byte;
    else if (kind === 'insert') all.splice(at, 0, byte);
    else all.splice(at, kind === 'drop' ? 1 : all.length);
  }
  return Buffer.from(all);
}
