import { expect, onTestFinished, test, vi } from 'vitest';
import { Gatherer } from '../../src/base/gatherer.ts';

test('items of one key share a call, up to its size', async () => {
  const gatherer = new Gatherer<string, string>(1, 2);
  const added = ['a1', 'b1', 'a2', 'a3'].map((item) =>
    gatherer.add(item[0], item, async (items) => items.join())
  );
  expect(added.map(({ place }) => place)).toEqual([0, 0, 1, 0]);
  expect(await Promise.all(added.map(({ sent }) => sent))).toEqual(['a1,a2', 'b1', 'a1,a2', 'a3']);
});

test('a call whose request was cancelled takes no more items', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const gatherer = new Gatherer<number, void>(1, 10);
  gatherer.add('a', 1, async () => {});
  vi.clearAllTimers();
  vi.advanceTimersByTime(100);
  expect(gatherer.add('a', 2, async () => {}).items).toEqual([2]);
});
