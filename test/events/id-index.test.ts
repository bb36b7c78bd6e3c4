import { describe, expect, it } from 'vitest';
import { indexStorage } from '../support/index-storage.ts';
import { checkAgainstModel } from './index-model.ts';

describe('the index of ids', () => {
  it.each([1, 2, 3, 4, 5, 6])('answers as a map would, with seed %i', (seed) => {
    const storage = indexStorage();
    checkAgainstModel(storage, seed, 600);
    expect(storage.rows.size).toBe(0);
  });
});
