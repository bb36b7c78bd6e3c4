import { expect, test } from 'vitest';
import { restartRound } from '../../src/pipeline/stalls.ts';

test('a stalled job is started again ever less often', () => {
  const minutes = Array.from({ length: 61 }, (_, minute) => minute);
  const isNewRound = (minute: number) =>
    restartRound(minute * 60_000) !== restartRound((minute - 1) * 60_000);
  expect(minutes.filter(isNewRound)).toEqual([1, 2, 4, 8, 16, 30, 45, 60]);
});
