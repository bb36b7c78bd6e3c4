import { gzipSync } from 'node:zlib';
import { fileOf } from './binary/containers.ts';

const MIB = 2 ** 20;

/** `item` as many times as fit between `head` and `tail`. */
function filled(head: string, item: string, tail = '', size = 25 * MIB): string {
  const room = size - Buffer.byteLength(head + tail);
  return head + item.repeat(Math.floor(room / Buffer.byteLength(item))) + tail;
}

const RECORD = `{"note":"${'Leave it at the door. '.repeat(8)}","id":100001,"email":"user31@example.com","price":7.13}`;
const records = (size?: number) => filled('', `${RECORD}\n`, '', size);
const list = (size?: number) => filled('[', `${RECORD},`, '0]', size);
const table = () =>
  filled(
    'order_id,sku,customer,city,quantity,price,day\n',
    '100001,SKU-7919,user31@example.com,Köln,2,7.13,2025-02-06\n'
  );

const NOTE = { type: 'record', name: 'Note', fields: [{ name: 't', type: 'string' }] };
/** Avro's length of 60, and the text. */
const notes = () => Array(370_000).fill(Buffer.from(`\x78${'n'.repeat(60)}`));
/** Confluent's prefix for a schema, then field 1 of Protobuf as many times as fit. */
const protobufNotes = () =>
  Buffer.from(filled('\0\0\0\0\x01\0', `\n\x3c${'n'.repeat(60)}`, '', 24 * MIB));

/** What a gateway needs to take these payloads. The first schema in its registry is `protobuf`. */
export const setting = {
  config: {
    sources: { big: { webhook: { preset: 'github', secrets: ['PII'] } } },
    streams: {
      'big/checked': { contract: { file: 'list.json' } },
      'big/sensitive': { sensitive: { secret: 'PII', hash: ['/**/email'] } },
      'big/latin': { charset: 'windows-1252' },
    },
  },
  files: { 'list.json': '{"items":{"required":["id"]}}' },
  env: { PII: 'a long and random secret' },
};
export const protobuf = 'syntax = "proto3"; message Notes { repeated string t = 1; }';

export interface LargePayload {
  readonly make: () => string | Buffer;
  readonly type?: string;
  readonly stream?: string;
  readonly isChunked?: boolean;
  readonly isWebhook?: boolean;
  /** Its peak passes 100 MB, since it is held three times over or grows as it is read. */
  readonly isHeavy?: boolean;
}

/** The largest that each format and step takes. They are JSON unless they give a type. */
export const largest: Record<string, LargePayload> = {
  JSON: { make: list },
  'JSON of unknown length': { make: list, isChunked: true },
  'JSON in gzip': { make: () => gzipSync(list()) },
  'JSON in Windows-1252': {
    make: () => Buffer.from(list(20 * MIB).replace('door', '\x80oor'), 'latin1'),
    stream: 'latin',
  },
  'JSON with a contract': {
    make: () => filled('[', '{"id":1},', '0]'),
    stream: 'checked',
  },
  'JSON with hashed fields': { make: () => list(11 * MIB), stream: 'sensitive' },
  NDJSON: { make: records, type: 'application/octet-stream' },
  'NDJSON with hashed fields': {
    make: records,
    type: 'application/x-ndjson',
    stream: 'sensitive',
    isHeavy: true,
  },
  JSON5: { make: () => `// list\n${list(25 * MIB - 8)}`, type: 'application/json5', isHeavy: true },
  YAML: { make: () => filled('[', '0,', ']', MIB), type: 'application/yaml' },
  CSV: { make: table, type: 'text/csv', isHeavy: true },
  'CSV with hashed fields': {
    make: () => filled('email,note\n', `a@example.com,${'n'.repeat(500)}\n`),
    type: 'text/csv',
    stream: 'sensitive',
    isHeavy: true,
  },
  Avro: {
    make: () => fileOf(NOTE, notes(), 'null', 1000),
    type: 'application/avro',
    isHeavy: true,
  },
  'Avro in one deflated block': {
    make: () => fileOf(NOTE, notes(), 'deflate', Infinity),
    type: 'application/avro',
  },
  Protobuf: { make: protobufNotes, type: 'application/vnd.confluent.wire', isHeavy: true },
};

/** Other hard shapes, for the benchmark alone. */
export const hardest: Record<string, LargePayload> = {
  'JSON in a signed webhook': { make: list, isWebhook: true },
  'JSON, tiny objects': { make: () => filled('[', '{"b":1,"a":2},', '0]') },
  'JSON, one object of unsorted keys': {
    make: () => `{${Array.from({ length: 2_000_000 }, (_, n) => `"${9_999_999 - n}":0`)}}`,
  },
  'JSON, numbers that grow to 80 digits': { make: () => filled('[', '1e79,', '0]') },
  'JSON that grows twelvefold': {
    make: () => filled('['.repeat(16), '[],', `0${']'.repeat(16)}`, 4 * MIB),
  },
  'YAML, dense and with an anchor': {
    make: () => filled('&a [', '0,', ']', MIB),
    type: 'application/yaml',
  },
  'YAML, a comment on each line': {
    make: () => filled('', '- #\n', '', MIB),
    type: 'application/yaml',
  },
  'YAML, long records': {
    make: () => filled('', `- ${RECORD.replaceAll('":', '": ')}\n`, '', 3.5 * MIB),
    type: 'application/yaml',
  },
  'CSV in gzip': { make: () => gzipSync(table()), type: 'text/csv' },
  'CSV, two million short rows': { make: () => filled('a\n', 'abcdefghijk\n'), type: 'text/csv' },
  'CSV, rows of 1.5 MB of CJK': {
    make: () => filled('id,text\n', `1,${'漢'.repeat(500_000)}\n`),
    type: 'text/csv',
  },
};
