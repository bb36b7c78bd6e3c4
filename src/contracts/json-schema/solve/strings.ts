import { having } from '../model/term.ts';
import { excludedBy, MAX_EXAMPLE_SIZE, type Outcome, sizeRange, type Tools } from './facts.ts';
import type { Facts } from './judge.ts';
import { FORMAT_FACTS, samplesOf } from './string-formats.ts';
import { searchString } from './string-search.ts';

export function solveString(facts: Facts, { judge, budget }: Tools): Outcome {
  const { min, max } = sizeRange(facts);
  const formats = having(facts.met, 'format').map(({ name }) => name);
  const implied = formats.flatMap((name) => FORMAT_FACTS[name]?.within ?? []);
  if (min > max || having(facts.broken, 'format').some(({ name }) => implied.includes(name))) {
    return 'impossible';
  }
  const fits = (text: string): boolean => judge.fits(facts, text) !== false;
  const length = min <= MAX_EXAMPLE_SIZE ? min : 0;
  const plain = ['a', '~ %('].map((text) => text.padEnd(length, 'a'));
  const guess = [...formats.flatMap((name) => samplesOf(name, length)), ...plain].find(fits);
  if (guess !== undefined) return { value: guess };

  const wanted = [
    ...having(facts.met, 'pattern').map(({ source }) => source),
    ...formats.flatMap((name) => FORMAT_FACTS[name]?.outline ?? []),
  ];
  const patterns = [
    ...wanted.map((source) => ({ ...judge.patterns.get(source), wanted: true })),
    ...having(facts.broken, 'pattern').map(({ source }) => ({
      ...judge.patterns.get(source),
      wanted: false,
    })),
  ];
  const excluded = new Set(excludedBy(facts).filter((value) => typeof value === 'string'));
  return searchString({ patterns, excluded, min, max, fits }, budget);
}
