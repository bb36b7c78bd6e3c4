import assert from 'node:assert';
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import fastJsonPatch from 'fast-json-patch';
import { create } from 'jsondiffpatch';
import { format } from 'jsondiffpatch/formatters/jsonpatch';
import { localChanges } from '../src/apps/cli/diff/local-rows.ts';
import { canonicalize } from '../src/canonical/index.ts';
import { compare } from '../src/consumers/diff/document/compare.ts';
import { WORKER_DIFF_LIMITS } from '../src/consumers/diff/document/limits.ts';
import { jsonOfChange, noCounts } from '../src/consumers/diff/rows/join.ts';
import { type KeyOf, keyReader } from '../src/pipeline/key.ts';
import { corpusFiles } from '../test/support/corpus.ts';
import { generated, order, smallEvent } from './support/kernel-inputs.ts';
import { cpuMs, formatRatio, formatSize, markdownTable, measure } from './support/measure.ts';

// Each contender goes from two stored payloads' bytes to the bytes of the answer.

type Container = Record<string, unknown>;

/** Changes the scalar that lies by the middle child of every level. */
function changeOne(value: Container): void {
  const names = Object.keys(value);
  const name = names[names.length >> 1] ?? 'new';
  const child = value[name];
  if (typeof child === 'object' && child !== null) changeOne(child as Container);
  else value[name] = 'changed';
}

function longestArray(value: unknown): unknown[] {
  if (typeof value !== 'object' || value === null) return [];
  const own = Array.isArray(value) ? value : [];
  return Object.values(value)
    .map(longestArray)
    .reduce((a, b) => (b.length > a.length ? b : a), own);
}

const EDITS: Record<string, (value: Container) => void> = {
  'one value': changeOne,
  'one item in front': (value) => longestArray(value).unshift({ id: 'new' }),
};

const read = (file: string): unknown => JSON.parse(readFileSync(file, 'utf8'));
const webhook = corpusFiles('webhooks').filter((file) => /pull_request/.test(file))[0];
const DOCUMENTS: [string, unknown][] = [
  ['Event', { ...generated(1, smallEvent)[0], tags: ['paid', 'north'] }],
  ['Order', generated(1, order)[0]],
  ...(webhook ? [['GitHub webhook', read(webhook)] as [string, unknown]] : []),
  ...corpusFiles('bench').map((file): [string, unknown] => [basename(file), read(file)]),
  ['Export', generated(8000, order)],
];

const differ = create({
  objectHash: (item) => (item as { id?: string }).id ?? JSON.stringify(item),
});
const decoder = new TextDecoder();
const parse = (bytes: Uint8Array): object => JSON.parse(decoder.decode(bytes));
const answer = (changes: unknown[]): Uint8Array => Buffer.from(JSON.stringify({ changes }));

const rows = [];
for (const [name, document] of DOCUMENTS) {
  for (const [edit, apply] of Object.entries(EDITS)) {
    const edited = structuredClone(document) as Container;
    apply(edited);
    const from = canonicalize(JSON.stringify(document));
    const to = canonicalize(JSON.stringify(edited));
    const side = (value: Uint8Array) => ({
      name,
      extension: 'json' as const,
      stored: value,
      value,
    });
    const tasks = {
      ours: () => compare(side(from), side(to), 'patch', WORKER_DIFF_LIMITS).bytes,
      fast: () => answer(fastJsonPatch.compare(parse(from), parse(to))),
      aligning: () => answer(format(differ.diff(parse(from), parse(to)))),
    };
    const count = (task: () => Uint8Array): number =>
      (parse(task()) as { changes: unknown[] }).changes.length;
    assert.equal(count(tasks.ours), 1);
    const ms = await measure(tasks, { budgetMs: 120, rounds: 3 });
    const peer = (key: 'fast' | 'aligning'): string =>
      `${formatRatio(ms[key] / ms.ours)} (${count(tasks[key])})`;
    const label = `${name}, ${formatSize(from.length)}, ${edit}`;
    rows.push([label, ms.ours.toPrecision(2), peer('fast'), peer('aligning')]);
  }
}
console.log(
  "Each peer's time over Lakegate's, and the operations in its patch. Lakegate's has 1.\n"
);
console.log(
  markdownTable(['Document, edit', 'Lakegate ms', 'fast-json-patch', 'jsondiffpatch'], rows)
);

const ROWS = 1_000_000;
let makingMs = 0;

/** The later side is shuffled, and a hundredth of its rows is new, gone and changed. */
async function* records(isLater: boolean): AsyncGenerator<Uint8Array> {
  for (let first = 0; first < ROWS; first += 5000) {
    const start = cpuMs();
    let text = '';
    for (let n = first; n < first + 5000; n++) {
      const id = isLater ? ((n * 7919) % ROWS) + ROWS / 100 : n;
      const qty = isLater && id % 100 === 0 ? -1 : id % 9;
      text += `{"city":"Köln","customer":"user${id % 5003}@example.com","day":"2025-02-06","id":${id},"price":7.13,"qty":${qty}}\n`;
    }
    const bytes = Buffer.from(text);
    makingMs += cpuMs() - start;
    yield bytes;
  }
}

const counts = noCounts();
const keyOf = keyReader({ key: 'id' }) as KeyOf;
const start = cpuMs();
for await (const changes of localChanges([records(false), records(true)], keyOf, counts)) {
  for (const change of changes) jsonOfChange(change);
}
const seconds = ((cpuMs() - start - makingMs) / 1000).toFixed(1);
assert.deepEqual(counts, { added: 10_000, removed: 10_000, changed: 9900, unchanged: 980_100 });
console.log(
  `\n${markdownTable(['Rows by key', 'CPU s'], [['1,000,000 a side, shuffled', seconds]])}`
);
