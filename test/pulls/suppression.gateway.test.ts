import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { advance as erasureStep } from '../../src/consumers/retention/erasure/steps.ts';
import { advance as clean } from '../../src/consumers/retention/suppression/clean.ts';
import { addSuppression } from '../../src/consumers/retention/suppression/store.ts';
import { Suppressions } from '../../src/pipeline/suppression/suppressions.ts';
import { pathsIn } from '../support/lake.ts';
import { blobsUnder, pullsOn, startApi } from '../support/pulls.ts';

const [ada, bob] = [{ email: 'ada@example.com' }, { email: 'bob@example.com' }];

test("a suppressed record leaves a run's pages and its file, and a clean run leaves no audit", async () => {
  let items = [ada, bob];
  const { url } = await startApi(() => ({ items }));
  const pulls = await pullsOn({ orders: { url, records: '/items' } });
  const jobs: string[][] = [];
  const runtime = Object.assign(pulls.runtime, {
    suppressions: new Suppressions(pulls.lake),
    startJob: async (kind, id) => void jobs.push([kind, id]),
  });
  await addSuppression(runtime, { streams: '*', subjects: [{ '/email': [ada.email] }], by: 'me' });
  const runAndClean = async () => {
    const run = await pulls.run('orders');
    for (const [kind, id] of jobs) {
      const advance = { suppression: clean, erasure: erasureStep }[kind];
      while (advance && !(await advance(runtime, id, () => {})).done);
    }
    jobs.length = 0;
    return pulls.rows(run);
  };

  expect(await runAndClean()).toEqual([bob]);
  const textsUnder = async (prefix: string) =>
    Object.values(await blobsUnder(pulls.lake, prefix)).map(
      (bytes) => `${bytes[0] === 0x1f ? gunzipSync(bytes) : bytes}`
    );
  expect((await textsUnder('')).join()).not.toContain('ada@');
  const kept = await textsUnder('landing/');
  expect(kept.map((text) => text.includes('bob@'))).toEqual([true, true]);
  const audit = await pathsIn(pulls.lake, 'system/audit/');
  expect(audit).toHaveLength(2);
  items = [{ email: 'cy@example.com' }];
  expect(await runAndClean()).toEqual(items);
  expect(await pathsIn(pulls.lake, 'system/audit/')).toEqual(audit);
});
