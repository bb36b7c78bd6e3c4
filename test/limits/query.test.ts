import { describe, expect, test } from 'vitest';
import { Claim } from '../../src/base/memory.ts';
import { withContract } from '../../src/consumers/query/columns/from-contract.ts';
import { tableOf } from '../../src/consumers/query/columns/table.ts';
import { writeParquet } from '../../src/consumers/query/parquet/write.ts';
import { addRequest } from '../../src/consumers/query/requests.ts';
import { gather } from '../../src/consumers/query/steps/gather.ts';
import { planOf } from '../../src/consumers/query/steps/plan.ts';
import { land, step } from '../query/support.ts';
import { run, runtimeOn, STREAM } from '../support/batches.ts';
import { commitLanded } from '../support/journal.ts';
import { pathsIn } from '../support/lake.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { expecting, KIB, MIB, recordOf, stringOf, testEdges, times } from './edges.ts';

/** What a step counts for a record beside its JSON. */
const ROW_BYTES = 256;
const dayOf = (n: number) => new Date(n * 86_400_000).toISOString().slice(0, 10);

describe('a step', () => {
  async function takenOf(payloads: string[]) {
    const runtime = runtimeOn(memoryLake());
    for (const [n, body] of payloads.entries()) await land(runtime, `${n}`, body);
    await commitLanded(runtime, STREAM);
    const end = { sequence: (await pathsIn(runtime.lake, 'system/journal/')).length + 1, index: 0 };
    const range = { from: { sequence: 1, index: 0 }, end, repeat: false };
    const { byDate } = await gather({ runtime, stream: STREAM, held: new Claim() }, range);
    return [...byDate.values()].flat().length;
  }

  test('makes 2,000 reads, of which the journal takes two', async () => {
    expect(await takenOf(times(2001, String))).toBe(1998);
  });

  async function inOneStep(size: number) {
    const taken = await takenOf([stringOf(size - 2 * MIB - ROW_BYTES), stringOf(2 * MIB - 1)]);
    expecting(taken === 2, 'split');
  }

  async function writing(files: number) {
    const runtime = runtimeOn(memoryLake(), { query: { eventTime: '/day' } });
    await run(runtime, 'a.ndjson', times(files, (n) => `{"day":"${dayOf(n)}"}\n`).join(''));
    await addRequest(runtime.lake, STREAM);
    const written = async () => (await pathsIn(runtime.lake, 'curated/')).length;
    while ((await step(runtime)) && (await written()) === 0);
    expecting((await written()) === files, 'split');
  }

  /** One small record for each of the dates, whose newest files have these sizes. */
  function addingTo(sizes: number[]) {
    const tails = Object.fromEntries(sizes.map((bytes, n) => [dayOf(n), { step: 1, bytes }]));
    const byDate = new Map(sizes.map((_, n) => [dayOf(n), [recordOf('1')]]));
    const { files } = planOf({ step: 2, tails }, { byDate, unreadable: [] }, undefined);
    expecting(
      Object.values(files).every(({ step }) => step === 1),
      'a new file'
    );
  }
  testEdges([
    ['bytes read', 12 * MIB, 'split', inOneStep],
    ['files written', 200, 'split', writing],
    ['bytes of a file', 12 * MIB, 'a new file', (n) => addingTo([n - 1 - ROW_BYTES])],
    [
      'bytes rewritten',
      36 * MIB,
      'a new file',
      (n) => addingTo([...Array(7).fill(5 * MIB), n - 35 * MIB]),
    ],
  ]);
});

describe('a file', () => {
  const holding = (size: number) =>
    expecting(writeParquet([recordOf(stringOf(size))], []).length < MIB, 'uncompressed');
  testEdges([['bytes of a record', 16 * MIB, 'uncompressed', holding]]);
});

describe('a table', () => {
  const columnsFor = (count: number) => {
    const properties = Object.fromEntries(times(count, (n) => [`c${n}`, { type: 'string' }]));
    return withContract([], { type: 'object', properties });
  };

  test('takes 1,000 columns from a contract, and no more', () => {
    expect([columnsFor(1000).length, columnsFor(1001).length]).toEqual([1000, 1000]);
  });

  test('fills columns of a record over 6 MiB only with values of up to 4 KiB', () => {
    const isFilled = (size: number, value: number) => {
      const record = recordOf(`{"c0":${stringOf(value)},"z":${stringOf(size - value - 12)}}`);
      return tableOf([record], columnsFor(1)).at(-1)?.()[0] !== null;
    };
    expect([
      isFilled(6 * MIB, 4 * KIB + 1),
      isFilled(6 * MIB + 1, 4 * KIB),
      isFilled(6 * MIB + 1, 4 * KIB + 1),
    ]).toEqual([true, true, false]);
  });
});
