import { describe, expect, test } from 'vitest';
import { requestCommit } from '../../src/consumers/tables/requests.ts';
import { tableStatus } from '../../src/consumers/tables/status.ts';
import { runtimeOn, STREAM } from '../support/batches.ts';
import { commitLanded } from '../support/journal.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { land, step } from '../tables/support.ts';
import { expecting, MIB, stringOf, testEdges, times } from './edges.ts';

/** What a step counts for a record beside its JSON. */
const ROW_BYTES = 256;

describe("a step of a table's job", () => {
  async function takenOf(payloads: string[]) {
    const runtime = runtimeOn(memoryLake());
    for (const [n, body] of payloads.entries()) await land(runtime, `${n}`, body);
    await commitLanded(runtime, STREAM);
    await requestCommit(runtime, STREAM);
    for (;;) {
      await step(runtime);
      const { rows } = await tableStatus(runtime, STREAM);
      if (rows > 0) return rows;
    }
  }

  test('makes 2,000 reads, of which the journal takes two', async () => {
    expect(await takenOf(times(2001, String))).toBe(1998);
  });

  async function inOneStep(size: number) {
    const taken = await takenOf([stringOf(size - 2 * MIB - ROW_BYTES), stringOf(2 * MIB - 1)]);
    expecting(taken === 2, 'split');
  }
  testEdges([['bytes read', 12 * MIB, 'split', inOneStep]]);
});
