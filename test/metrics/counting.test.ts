import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type Flush, Meter } from '../../src/operations/metrics/meter.ts';
import {
  addTo,
  bucketOf,
  countOf,
  percentile,
  type Tally,
} from '../../src/operations/metrics/tally.ts';

test('a percentile is within 10% of the true one, and half a millisecond', () => {
  const times = fc.array(fc.nat(100_000), { minLength: 1, maxLength: 300, size: 'max' });
  const property = fc.property(times, fc.constantFrom(0.5, 0.99), (all, share) => {
    const tally: Tally = {};
    for (const ms of all) addTo(tally, ms % 2 ? 'created' : 'failed', bucketOf(ms), 1);
    const truth = all.sort((a, b) => a - b)[Math.ceil(share * all.length) - 1];
    const error = Math.abs(percentile(Object.values(tally), share) - truth);
    expect(error).toBeLessThanOrEqual(0.1 * truth + 0.5);
  });
  fc.assert(property, { seed: 1 });
});

function metered(isRefused = () => false) {
  const sent: Flush[] = [];
  const work: Promise<unknown>[] = [];
  const meter = new Meter(async (flush) => {
    if (isRefused()) throw new Error('The job is out of reach');
    sent.push(structuredClone(flush));
  }, 20);
  const count = (stream: string, now: number) =>
    meter.count(stream, 'created', 5, now, (each) => work.push(each));
  return { sent, count, settled: () => Promise.all(work) };
}

test('many requests make one message, which ends with its minute', async () => {
  const { sent, count, settled } = metered();
  for (const now of [59_998, 59_999, 59_999, 60_000]) count('a/b', now);
  await settled();
  expect(sent.map(({ streams }) => countOf(streams['a/b'].created))).toEqual([3, 1]);
});

test('many streams are split over small messages', async () => {
  const { sent, count, settled } = metered();
  for (let n = 0; n < 1000; n++) count(`${'s'.repeat(64)}/${'t'.repeat(124)}${n}`, 0);
  await settled();
  expect(sent.flatMap(({ streams }) => Object.keys(streams))).toHaveLength(1000);
  for (const flush of sent) expect(JSON.stringify(flush).length).toBeLessThan(64_000);
});

test('what could not be sent goes with the next flush', async () => {
  let isDown = true;
  const { sent, count, settled } = metered(() => isDown);
  count('a/b', 0);
  await settled();
  isDown = false;
  count('a/c', 100);
  await settled();
  expect(sent.map(({ sequence }) => sequence)).toEqual([0, 1]);
});
