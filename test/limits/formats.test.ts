import { gzipSync } from 'node:zlib';
import avsc from 'avsc';
import { describe } from 'vitest';
import { canonicalize } from '../../src/canonical/index.ts';
import { Redactor } from '../../src/pipeline/redaction/redactor.ts';
import { blockOf, headerOf } from '../formats/binary/containers.ts';
import { avroSchema, land, protoSchema, record } from '../formats/binary/support.ts';
import { read } from '../formats/harness.ts';
import { KIB, MIB, stringOf, testEdges, times } from './edges.ts';

/** A rejected record counts as a refusal, unless the limit is on their number. */
const as = (contentType: string) => async (body: string | Uint8Array) => {
  const decoded = await read(body, { contentType });
  if (decoded.kind === 'records' && decoded.rejected.length > 0) throw decoded.rejected[0];
};
const json = as('application/json');
const json5 = as('application/json5');
const yaml = as('application/yaml');
const csv = as('text/csv');
const avro = as('application/avro');

const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);

/** A far smaller document whose canonical form has exactly this size. */
function swelling(size: number) {
  const documentOf = (count: number, padding: number) =>
    `[${'1e79,'.repeat(count)}${stringOf(padding)}]`;
  const sizeOf = (count: number) => canonicalize(documentOf(count, 100)).length;
  const [each, rest] = [sizeOf(11) - sizeOf(10), size - sizeOf(10)];
  return documentOf(10 + Math.floor(rest / each), 100 + (rest % each));
}

describe('JSON', () => {
  /** A document that nests deeply, padded with spaces until it expands by this much over 20 times. */
  const expanding = (extra: number) => {
    const deep = (pad: number) =>
      `${'{"":'.repeat(200)}[${'{"":0},'.repeat(400)}${stringOf(100 + pad)}]${'}'.repeat(200)}`;
    const over = canonicalize(deep(0)).length - extra;
    const pad = 20 - (over % 20);
    return deep(pad).padEnd((over + pad) / 20);
  };
  testEdges([
    ['nesting', 256, 'too_deep', (n) => json(nested(n))],
    ['the canonical form', 64 * MIB, 'output_too_large', (n) => json(swelling(n))],
    ['expansion past 20 times', 160 * KIB, 'output_too_large', (n) => json(expanding(n))],
    ['nesting in JSON5', 256, 'too_deep', (n) => json5(nested(n))],
    ['hexadecimal digits', 1024, 'invalid_json5', (n) => json5(`0x${'f'.repeat(n)}`)],
    [
      'JSON5 respelled as JSON',
      25 * MIB,
      'payload_too_large',
      (n) => json5(`{a:${stringOf(n - 6)}}`),
    ],
  ]);
});

describe('beside a large body', () => {
  testEdges([
    [
      'MiB made of 25 MiB of JSON5',
      41,
      'output_too_large',
      (n) => json5(swelling(n * MIB).padEnd(25 * MIB)),
    ],
  ]);
});

describe('compression', () => {
  const layers = (n: number): Uint8Array => (n ? gzipSync(layers(n - 1)) : Buffer.from('1'));
  /** With this window descriptor, and one raw block that holds a space or a digit. */
  const frame = (window: number, text = '1') =>
    Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, window, 9, 0, 0, text.charCodeAt(0)]);
  const WINDOW_OF_32_MIB = (25 - 10) << 3;
  const frames = (n: number) => Buffer.concat(times(n, (at) => frame(0, at ? ' ' : '1')));
  testEdges([
    ['layers', 3, 'unsupported_compression', (n) => json(layers(n))],
    ['zstd frames', 100_000, 'unsupported_compression', (n) => json(frames(n))],
    ['a zstd window', WINDOW_OF_32_MIB, 'unsupported_compression', (n) => json(frame(n))],
  ]);
});

describe('YAML', () => {
  /** Already in the stored form. */
  const listOf = (length: number) =>
    `${`- ${'x'.repeat(997)}\n`.repeat(4000)}- ${'x'.repeat(length - 4_000_003)}\n`;
  /** Padded until it has so many more values than characters. */
  const aliasing = (excess: number) =>
    `- &a [${Array(199).fill(0)}]\n${'- *a\n'.repeat(149)}`.padEnd(1 + 150 * 200 - excess, '\n');
  testEdges([
    ['aliased values past its length', 25_000, 'yaml_too_large', (n) => yaml(aliasing(n))],
    ['length', 4_194_304, 'yaml_too_large', (n) => yaml(listOf(n))],
    ['values', 540_000, 'yaml_too_large', (n) => yaml('- 0\n'.repeat(n - 1))],
    ['a scalar', 1_310_720, 'yaml_too_large', (n) => yaml(`a: ${'x'.repeat(n)}\n`)],
    ['lines of a scalar', 200_000, 'yaml_too_large', (n) => yaml(`a: |\n${' x\n'.repeat(n)}`)],
    ['documents', 50_000, 'yaml_too_large', (n) => yaml('---\na: 1\n'.repeat(n))],
  ]);
});

describe('CSV', () => {
  const header = (columns: number) => times(columns, (n) => `c${n}`).join();
  /** Each row of 4 bytes allows 256, and takes 320 as a record with its line number. */
  const swollen = (rows: number) => `${'a'.repeat(295)},b\n${'x,y\n'.repeat(rows)}`;
  /** As `{"a":"x","b":"…"}`, in which JSON spells this character with six bytes. */
  const rowOf = (size: number) => `x,${'\x01'.repeat(200_000)}${'x'.repeat(size - 1_200_016)}`;
  testEdges([
    ['a line', 1_048_576, 'csv_row_too_long', (n) => csv(`a,b\nx,y\nx,${'x'.repeat(n - 2)}\n`)],
    ['a record', 1.5 * MIB, 'csv_row_too_long', (n) => csv(`a,b\nx,y\n${rowOf(n)}\n`)],
    ['columns', 16_384, 'csv_invalid_header', (n) => csv(`${header(n)}\n1${',1'.repeat(n - 1)}\n`)],
    ['the header', 524_288, 'csv_invalid_header', (n) => csv(`a,${'b'.repeat(n - 3)}\n1,2\n`)],
    [
      'rows that swell past 64 times the file',
      (256 * KIB + 64 * 298) / (320 - 256),
      'csv_too_large',
      (n) => csv(swollen(n)),
    ],
    [
      'rejected rows',
      10_000,
      'too_many_rejected',
      (n) => read(`a,b\n${'1,2\n'.repeat(200)}${'x\n'.repeat(n)}`, { contentType: 'text/csv' }),
    ],
  ]);
});

describe('Avro and Protobuf', () => {
  const bytes = (value: Buffer) => avsc.Type.forSchema('bytes').toBuffer(value);
  const fileOf = (schema: unknown, blocks: Buffer[]) =>
    Buffer.concat([headerOf(schema, 'null'), ...blocks]);
  const decimal = (scale: number) =>
    avroSchema(
      record('R', { a: { type: 'bytes', logicalType: 'decimal', precision: 200_000, scale } })
    );
  const documented = (length: number) => ({ type: 'int', doc: 'x'.repeat(length) });
  const BESIDE_DOC = headerOf(documented(MIB / 2 + 9999), 'null').length - (MIB / 2 + 9999);
  const MAP = protoSchema('message M { map<fixed32, bool> m = 1; }');
  /** So many keys, and the first once more. */
  const repeating = (keys: number) => {
    const entry = (n: number) => Buffer.of(0x0a, 5, 0x0d, n, n >> 8, n >> 16, 0);
    return Buffer.concat([Buffer.of(0), entry(0), ...times(keys, entry)]);
  };
  const textOf = (size: number) => bytes(Buffer.alloc(size - 2, 'x'));
  testEdges([
    [
      'KiB of JSON',
      25 * KIB,
      'payload_too_large',
      (n) => land(avroSchema('string'), textOf(n * KIB)),
    ],
    [
      'records in a file',
      2_000_000,
      'payload_too_large',
      (n) => avro(fileOf('int', [blockOf(n, Buffer.alloc(n))])),
    ],
    [
      'blocks in a file',
      100_000,
      'payload_too_large',
      (n) => avro(fileOf('int', Array(n).fill(blockOf(1, Buffer.of(0))))),
    ],
    [
      'a container header',
      MIB,
      'invalid_avro',
      (n) => avro(fileOf(documented(n - BESIDE_DOC), [blockOf(1, Buffer.of(0))])),
    ],
    [
      'bytes of a decimal',
      1024,
      'number_out_of_range',
      (n) => land(decimal(0), bytes(Buffer.alloc(n, 1))),
    ],
    [
      'the scale of a decimal',
      100_000,
      'number_out_of_range',
      (n) => land(decimal(n), bytes(Buffer.of(1))),
    ],
    ['an Avro name', 512, 'invalid_schema', (n) => land(avroSchema(record('R'.repeat(n), {})), '')],
    [
      'a Protobuf name',
      512,
      'invalid_schema',
      (n) => land(protoSchema(`message ${'M'.repeat(n)} {}`), '00'),
    ],
    [
      'keys of a map that repeats one',
      100_000,
      'payload_too_large',
      (n) => land(MAP, repeating(n)),
    ],
    [
      'nested groups',
      32,
      'too_deep',
      (n) =>
        land(
          protoSchema(
            'edition = "2023"; message M { M m = 1 [features.message_encoding = DELIMITED]; }'
          ),
          `00 ${'0b'.repeat(n)}${'0c'.repeat(n)}`
        ),
    ],
  ]);
});

describe('sensitive fields', () => {
  const settings = { secret: 'PII', drop: ['/z'], hash: [] };
  const redactor = new Redactor({ secret: () => 'a-secret-0123456789' }, [settings]);
  /** Canonical, and of this size once `z` is gone. */
  const document = (size: number) =>
    Buffer.from(`{\n  "b": ${stringOf(size - 12)},\n  "z": 1\n}\n`);
  const records = (size: number) => Buffer.from(`{"b":${stringOf(size - 7)},"z":1}\n`);
  testEdges([
    ['a document', 16 * MIB, 'too_large_to_redact', (n) => redactor.document(document(n))],
    ['records', 32 * MIB, 'too_large_to_redact', (n) => redactor.records(records(n), 'ndjson')],
  ]);
});
