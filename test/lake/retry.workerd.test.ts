import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { Invocation } from '../../src/base/invocation.ts';
import { type Attempt, withRetries } from '../../src/lake/attempt.ts';
import { fixedCredential } from '../../src/lake/credential.ts';
import { StorageFailure } from '../../src/lake/errors.ts';

const credential = fixedCredential({ container: 'https://lake.example/c', query: 'sig=secret' });

beforeEach(() => vi.useFakeTimers());
afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllGlobals();
});

/** When each attempt began and when the call gave up, on a simulated clock. */
async function timeline(run: (attempt: Attempt) => Promise<unknown>) {
  const start = Date.now();
  const attempts: number[] = [];
  const ended = withRetries(credential, (attempt) => {
    attempts.push(Date.now() - start);
    return run(attempt);
  }).catch((error) => ({ error, attempts, ms: Date.now() - start }));
  await vi.runAllTimersAsync();
  return ended;
}

const GET = { method: 'GET', headers: {} };
const untilAborted = (signal: AbortSignal) =>
  new Promise<never>((_, reject) => signal.addEventListener('abort', reject));

function hang(attempt: Attempt) {
  vi.stubGlobal('fetch', (_, { signal }) => untilAborted(signal));
  return attempt.send('a', GET);
}

it('gives up on a hanging lake within 5 seconds', async () => {
  const { error, attempts, ms } = await timeline(hang);
  expect(error.code).toBe('lake_unavailable');
  expect(attempts.length).toBeGreaterThan(1);
  expect(ms).toBeLessThan(5000);
});

it('gives a job longer attempts, and gives up within 20 seconds', async () => {
  const { attempts, ms } = await new Invocation('background').run(() => timeline(hang));
  expect(attempts).toHaveLength(4);
  expect(attempts[3] - attempts[2]).toBeGreaterThan(8800);
  expect(ms).toBe(20_000);
});

it('does not charge a call for the CPU time before its first request', async () => {
  let count = 0;
  const { attempts } = await timeline((attempt) => {
    const hanging = hang(attempt);
    // The clock catches up only at the next I/O.
    if (count++ === 0) vi.setSystemTime(Date.now() + 6000);
    return hanging;
  });
  expect(attempts).toHaveLength(2);
});

it('gives a large body the time to travel', async () => {
  const { ms } = await timeline(async (attempt) => {
    vi.stubGlobal('fetch', async (_, { signal }) => ({ signal }));
    const { signal } = await attempt.send('a', GET);
    attempt.expect(20 * 1024 * 1024);
    return untilAborted(signal);
  });
  expect(ms).toBeGreaterThan(((20 * 1024) / 64) * 150);
});

it('waits as long as the lake asks, if the budget allows', async () => {
  const asking = (seconds: number) => () =>
    Promise.reject(new StorageFailure(503, 'ServerBusy', seconds));
  const { attempts } = await timeline(asking(3));
  expect(attempts.map((ms) => Math.floor(ms / 1000))).toEqual([0, 3]);
  expect(await timeline(asking(5))).toMatchObject({ attempts: [0], ms: 0 });
});

it('tries four times, at jittered moments', async () => {
  const busy = () => Promise.reject(new StorageFailure(503, 'ServerBusy'));
  const runs = [await timeline(busy), await timeline(busy), await timeline(busy)];
  expect(runs.map(({ attempts }) => attempts.length)).toEqual([4, 4, 4]);
  expect(new Set(runs.map(({ attempts }) => attempts.join())).size).toBeGreaterThan(1);
});

it('does not repeat what cannot succeed', async () => {
  const { error, attempts } = await timeline(() =>
    Promise.reject(new StorageFailure(403, 'AuthenticationFailed'))
  );
  expect([error.code, attempts.length]).toEqual(['lake_denied', 1]);
});

it('passes on nothing of an error that may hold the signed URL', async () => {
  const { error } = await timeline(() => Promise.reject(new Error('failed: ?sig=secret')));
  expect(`${error.stack} ${error.cause}`).not.toContain('secret');
});
