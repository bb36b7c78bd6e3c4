import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { STEP_EFFECTS_MS } from '../../src/operations/jobs/job.ts';
import { Runner } from '../../src/operations/jobs/runner.ts';
import { alarmStorage } from '../support/alarms.ts';

const JOB = { kind: 'batch', id: 'a' } as const;
const DONE = { done: true };

beforeEach(() => {
  vi.useFakeTimers({ now: 1_000_000 });
  vi.spyOn(console, 'log').mockImplementation(() => {});
});
afterEach(() => void vi.useRealTimers());

function runnerOf(advance, storage = alarmStorage()) {
  const runner = new Runner(storage, advance);
  const ring = () => {
    vi.setSystemTime(Math.max(Date.now(), storage.alarm));
    storage.alarm = null;
    return runner.alarm();
  };
  return { runner, storage, ring };
}

function gate() {
  let open: (progress: object) => void;
  const passed = new Promise((resolve) => {
    open = resolve;
  });
  return { passed, open };
}

test('takes steps until the job is done, waits as told, and then stores nothing', async () => {
  const answers = [{ done: false }, { done: false, waitMs: 7000 }, DONE];
  const times = [];
  const { runner, storage, ring } = runnerOf(async () => answers[times.push(Date.now()) - 1]);
  await runner.start(JOB);
  while (storage.alarm) await ring();
  expect(times).toEqual([1_000_000, 1_000_000, 1_007_000]);
  expect(storage.values.size).toBe(0);
});

test('to resume starts a job that has no runner, wakes no sleeper, and sets a lost alarm', async () => {
  const { runner, storage, ring } = runnerOf(async () => ({ done: false, waitMs: 7000 }));
  await runner.resume(JOB);
  expect(storage.alarm).toBe(1_000_000);
  await ring();
  await runner.resume(JOB);
  expect(storage.alarm).toBe(1_007_000);
  storage.alarm = null;
  await runner.resume(JOB);
  expect(storage.alarm).toBe(1_007_000);
});

test('every message reaches a step that succeeds, however many come and when', async () => {
  const taken = [];
  let steps = 0;
  const { runner, storage, ring } = runnerOf(async (_, messages) => {
    if (++steps === 1) throw new Error('The lake is down');
    if (steps === 4) await runner.send(JOB, 450);
    taken.push(...messages);
    return DONE;
  });
  const sent = Array.from({ length: 451 }, (_, n) => n);
  for (const n of sent.slice(0, -1)) await runner.send(JOB, n, Date.now() + 5000);
  while (storage.alarm) await ring();
  expect(taken.sort((a, b) => a - b)).toEqual(sent);
  expect([steps, storage.values.size]).toEqual([5, 0]);
});

test('the earliest start wins', async () => {
  const { runner, storage } = runnerOf(async () => DONE);
  for (const at of [3e6, 2e6, 4e6]) await runner.start(JOB, at);
  expect(storage.alarm).toBe(2e6);
});

test('a start during a step brings one more, and a repeated alarm runs none beside it', async () => {
  const { passed, open } = gate();
  const advance = vi.fn().mockReturnValueOnce(passed).mockResolvedValue(DONE);
  const { runner, storage, ring } = runnerOf(advance);
  await runner.start(JOB);
  const steps = [ring(), runner.alarm()];
  await runner.start(JOB);
  await runner.start(JOB);
  expect(advance).toHaveBeenCalledTimes(1);
  open(DONE);
  await Promise.all(steps);
  while (storage.alarm) await ring();
  expect(advance).toHaveBeenCalledTimes(2);
});

test('a step that throws is tried again for ever, at most a quarter of an hour apart', async () => {
  const { runner, storage, ring } = runnerOf(() => Promise.reject(new Error('?sig=secret')));
  await runner.start(JOB);
  const waits = [];
  for (let count = 0; count < 40; count++) {
    await ring();
    waits.push(storage.alarm - Date.now());
  }
  expect(waits[0]).toBeLessThanOrEqual(2000);
  expect(Math.min(...waits.slice(12))).toBeGreaterThanOrEqual(450_000);
  expect(Math.max(...waits)).toBeLessThanOrEqual(900_000);
  expect(JSON.stringify(vi.mocked(console.log).mock.calls)).not.toContain('secret');
});

test('a step whose isolate dies is taken again, and counts as running for a while', async () => {
  const dying = runnerOf(() => gate().passed);
  await dying.runner.start(JOB);
  void dying.ring();
  const advance = vi.fn().mockResolvedValue(DONE);
  const { runner, ring } = runnerOf(advance, dying.storage);
  expect(await runner.awaitStep()).toBe(1_000_000 + STEP_EFFECTS_MS);
  await ring();
  expect(advance).toHaveBeenCalledWith(JOB, []);
  expect(await runner.awaitStep()).toBe(1_000_000 + STEP_EFFECTS_MS);
});

test('a caller can wait for the step that is running', async () => {
  const { passed, open } = gate();
  const { runner, ring } = runnerOf(() => passed);
  await runner.start(JOB);
  void ring();
  const ended = vi.fn();
  const waiting = runner.awaitStep().then(ended);
  await vi.advanceTimersByTimeAsync(60_000);
  expect(ended).not.toHaveBeenCalled();
  open(DONE);
  await waiting;
  expect(ended).toHaveBeenCalledWith(0);
});

test.each([null, 1])('a start makes up for a lost alarm (stored as %s)', async (left) => {
  const { runner, storage } = runnerOf(async () => DONE);
  await runner.start(JOB);
  storage.alarm = left;
  await runner.start(JOB, 9e9);
  expect(storage.alarm).toBe(1_000_000);
});
