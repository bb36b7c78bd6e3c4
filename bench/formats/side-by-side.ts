import { readFileSync } from 'node:fs';
import { stringify } from 'safe-stable-stringify';
import { decode } from '../../src/formats/decode.ts';
import { corpusFiles } from '../../test/support/corpus.ts';
import {
  formatRatio,
  formatSize,
  formatSpeed,
  markdownTable,
  measure,
} from '../support/measure.ts';

export type Peers = Record<string, (body: Buffer) => Buffer>;

export interface Contest {
  readonly name: string;
  readonly contentType: string;
  readonly body: Buffer;
  /** What speeds are counted in, when that is not the body's size. */
  readonly plainBytes?: number;
  readonly peers: Peers;
}

export function events(count: number) {
  return Array.from({ length: count }, (_, n) => ({
    type: ['order.created', 'order.paid', 'order.shipped'][n % 3],
    id: (Math.imul(n + 1, 2654435761) >>> 0).toString(16),
    at: new Date(1.7e12 + n * 7919).toISOString(),
    customer: { name: ['Zoë Müller', 'Li Wei', "Sam O'Neill"][n % 3], vip: n % 7 === 0 },
    total: ((n * 31) % 99_991) / 100,
    items: [{ sku: `A-${n % 997}`, qty: 1 + (n % 4) }],
  }));
}

/** Real payloads, or none without the corpus. */
export const corpusValues = (folder: string, pattern?: RegExp): unknown[] =>
  corpusFiles(folder, pattern).map((file) => JSON.parse(readFileSync(file, 'utf8')));

export const toLines = (values: unknown[]) =>
  Buffer.from(values.map((value) => `${JSON.stringify(value)}\n`).join(''));

export const sortedDocument = (value: unknown) => Buffer.from(`${stringify(value, null, 2)}\n`);

export function sortedLines(bytes: Uint8Array) {
  let output = '';
  for (const line of Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
    .toString()
    .split('\n')) {
    if (line !== '') output += `${stringify(JSON.parse(line))}\n`;
  }
  return Buffer.from(output);
}

const withoutSpace = (bytes: Uint8Array) => Buffer.from(bytes).toString().replace(/\s/g, '');

/** Times `decode`, bytes in to bytes out, beside the fastest peer of each contest. */
export async function compare(title: string, contests: readonly Contest[]) {
  const rows = [];
  for (const { name, contentType, body, plainBytes = body.length, peers } of contests) {
    const context = {
      contentType,
      settings: {},
      findSchema: async () => undefined,
    };
    const expected = withoutSpace((await decode(body, context)).stored);
    const tasks = Object.entries(peers).map(([peer, run]) => {
      if (withoutSpace(run(body)) !== expected) throw new Error(`${peer} differs on ${name}`);
      return [peer, () => run(body)] as const;
    });
    const { ours, ...others } = await measure(
      { ours: () => decode(body, context), ...Object.fromEntries(tasks) },
      { budgetMs: 400 }
    );
    const [peer, time] = Object.entries<number>(others).sort((a, b) => a[1] - b[1])[0];
    rows.push([
      name,
      formatSize(plainBytes),
      formatSpeed(plainBytes, ours),
      peer,
      formatSpeed(plainBytes, time),
      formatRatio(time / ours),
    ]);
  }
  console.log(
    markdownTable([title, 'Size', 'Lakegate MB/s', 'Fastest peer', 'MB/s', 'Ratio'], rows)
  );
}
