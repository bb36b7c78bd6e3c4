import Big from 'big.js';
import { having, type Side, type Term } from '../model/term.ts';
import { excludedBy, type Outcome, type Tools } from './facts.ts';
import type { Facts } from './judge.ts';

interface Limit {
  readonly limit: Big;
  readonly exclusive: boolean;
}

const ONE = new Big(1);
const SPARE_TRIES = 64;

export function solveNumber(facts: Facts, { judge, budget }: Tools): Outcome {
  const [low, high] = [tightest(facts, 'min'), tightest(facts, 'max')];
  const order = low && high ? low.limit.cmp(high.limit) : -1;
  if (order > 0) return 'impossible';
  if (low && order === 0)
    return judge.fits(facts, low.limit) === false ? 'impossible' : { value: low.limit };

  const [factors, nonFactors] = [factorsIn(facts.met), factorsIn(facts.broken)];
  const limits = [low?.limit ?? [], high?.limit ?? []].flat();
  const exact = placesFor([...limits, ...factors, ...nonFactors]);
  if (exact === undefined) {
    const value = [ONE, ...limits, ...factors].find((each) => judge.fits(facts, each) !== false);
    return value ? { value } : 'unknown';
  }
  // Finer than any limit or factor, so that every range that holds a number holds a unit.
  const places = exact + 3;
  const units = (number: Big): bigint => scaled(number, places);
  const from = low && units(low.limit) + BigInt(low.exclusive);
  const to = high && units(high.limit) - BigInt(high.exclusive);
  budget.spend((factors.length + 1) ** 2 * places);
  const common = factors.length > 0 ? factors.map(units).reduce(leastCommonMultiple) : undefined;
  if (common && nonFactors.some((factor) => common % units(factor) === 0n)) return 'impossible';

  const whole = units(ONE);
  for (const step of common ? [common] : [whole, whole / 2n, 100n, 1n]) {
    let tries = excludedBy(facts).length + SPARE_TRIES;
    for (const multiple of multiplesBetween(step, from, to)) {
      const value = unscaled(multiple, places);
      if (judge.fits(facts, value) !== false) return { value };
      if (--tries === 0) break;
    }
    if (common && tries > 0) return 'impossible';
  }
  return 'unknown';
}

/** A broken minimum is a maximum, and the other way round. */
function tightest({ met, broken }: Facts, side: Side): Limit | undefined {
  const limits: Limit[] = [
    ...having(met, 'bound').filter((bound) => bound.side === side),
    ...having(broken, 'bound')
      .filter((bound) => bound.side !== side)
      .map(({ limit, exclusive }) => ({ limit, exclusive: !exclusive })),
  ];
  const sign = side === 'min' ? -1 : 1;
  return limits.sort((a, b) => sign * a.limit.cmp(b.limit) || +b.exclusive - +a.exclusive)[0];
}

const factorsIn = (terms: readonly Term[]): Big[] => [
  ...having(terms, 'multipleOf').map(({ factor }) => factor),
  ...(having(terms, 'type').some(({ integer }) => integer) ? [ONE] : []),
];

/** All multiples in a range, the plainest first. */
function* multiplesBetween(step: bigint, from?: bigint, to?: bigint): Generator<bigint> {
  const roundDown = (units: bigint): bigint => units - (((units % step) + step) % step);
  const start = from !== undefined && from > step ? -roundDown(-from) : step;
  for (let next = start; to === undefined || next <= to; next += step) yield next;
  const below = to !== undefined && to < start ? roundDown(to) : start - step;
  for (let next = below; from === undefined || next >= from; next -= step) yield next;
}

/** Past this many places from the point, numbers are only compared. Doubles end at 324. */
const MAX_PLACES = 400;

const decimalsOf = (number: Big): number => number.c.length - 1 - number.e;

/** The decimal places that turn all the numbers into integers, unless one is too long. */
function placesFor(numbers: readonly Big[]): number | undefined {
  let places = 0;
  for (const number of numbers) {
    if (number.e > MAX_PLACES) return undefined;
    places = Math.max(places, decimalsOf(number));
  }
  return places > MAX_PLACES ? undefined : places;
}

const scaled = (number: Big, places: number): bigint =>
  BigInt(number.s) * BigInt(number.c.join('')) * 10n ** BigInt(places - decimalsOf(number));

const unscaled = (units: bigint, places: number): Big => new Big(`${units}e-${places}`);

function leastCommonMultiple(a: bigint, b: bigint): bigint {
  let [divisor, rest] = [a, b];
  while (rest !== 0n) [divisor, rest] = [rest, divisor % rest];
  return (a / divisor) * b;
}
