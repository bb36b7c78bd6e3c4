import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { MIB } from '../../src/base/units.ts';
import { canonicalizeRecord } from '../../src/canonical/index.ts';
import { Random } from '../../test/canonical/support/random.ts';
import { corpusFiles, hasCorpus } from '../../test/support/corpus.ts';
import { order, smallEvent } from '../support/kernel-inputs.ts';

const STEP_BYTES = 12 * MIB;
/** Each row is also some objects, so a step is bounded by their number too. */
const STEP_ROWS = 100_000;

type Inputs = Record<string, () => Uint8Array>;

/** Canonical NDJSON: no less than a table takes in one step. */
function step(make: (random: Random, index: number) => unknown, rows = STEP_ROWS): Uint8Array {
  const random = new Random(1);
  const lines: Uint8Array[] = [];
  for (let size = 0; size < STEP_BYTES && lines.length < rows; ) {
    const line = canonicalizeRecord(JSON.stringify(make(random, lines.length)));
    lines.push(Buffer.from(`${Buffer.from(line).toString().trimEnd()}\n`));
    size += line.length;
  }
  return Buffer.concat(lines);
}

function flatEvent(random: Random): object {
  const { user, tags, ...rest } = smallEvent(random) as { user: { id: number }; tags: string[] };
  const { id: user_id, ...more } = user;
  return { ...rest, ...more, user_id, page: `/${tags.join('/')}` };
}

/** Each gets ids and times of its own, since the corpus has far fewer than a step takes. */
function webhooks(folder: string, rows?: number): Uint8Array {
  const texts = corpusFiles(folder).map((file) => readFileSync(file, 'utf8'));
  return step(
    (random) =>
      JSON.parse(random.pick(texts), (key, value) => {
        if (key === 'id' && typeof value === 'number') return random.below(1e9);
        const isTime = key.endsWith('_at') && typeof value === 'string';
        return isTime ? new Date(1.7e12 + random.below(1e7) * 1000).toISOString() : value;
      }),
    rows
  );
}

/** Timed beside DuckDB. */
export const USUAL: Inputs = {
  'Flat events': () => step(flatEvent),
  'Orders with lines': () => step(order),
  ...(hasCorpus && {
    'GitHub `pull_request`': () => webhooks('webhooks/pull_request'),
    'GitHub `push`': () => webhooks('webhooks/push'),
    'One `pull_request`': () => webhooks('webhooks/pull_request', 1),
  }),
  '8-byte lines': () => step((random) => ({ n: random.below(10) })),
};

/** Only their memory is measured. */
export const HARD: Inputs = {
  '1,000 sparse columns': () =>
    step((random) =>
      Object.fromEntries(
        random
          .several(10, () => random.below(1000))
          .map((n) => [`field_${n}`, n % 2 ? random.below(1e6) : `v${random.below(1e6)}`])
      )
    ),
  '1,000 columns of short decimals': () =>
    step((random) =>
      Object.fromEntries(random.several(1000, (n) => [`c${n}`, random.below(100) / 10]))
    ),
  'One text of 25 MiB': () =>
    step(() => ({ text: `\n${randomBytes(19_600_000).toString('base64')}` })),
  'One list of 25 MiB': () =>
    step((random) => ({ list: random.several(13_000_000, () => random.below(10)) })),
  'One record of 25 MiB, of orders': () =>
    step((random) => ({ orders: random.several(30_000, () => order(random)) })),
};
