import { expect, it } from 'vitest';
import { DAY_MS } from '../../src/base/units.ts';
import { momentOf } from '../../src/consumers/records/moments.ts';

it('counts days as Date does', () => {
  const wrong = [];
  for (let time = Date.parse('0000-01-01'); time < Date.parse('9999-12-31'); time += 97 * DAY_MS) {
    const date = new Date(time).toISOString().slice(0, 10);
    if (momentOf(date)?.time !== time) wrong.push(date);
  }
  expect(wrong).toEqual([]);
});

it.each([
  ['2000-02-29', '2000-02-29T00:00:00', 'date'],
  ['2026-03-14t10:00', '2026-03-14T10:00:00', 'local'],
  ['2026-03-14 10:00:01 UTC', '2026-03-14T10:00:01', 'zoned'],
  ['2026-03-14T10:00z', '2026-03-14T10:00:00', 'zoned'],
  ['2026-03-14 10:00:00+01', '2026-03-14T09:00:00', 'zoned'],
  ['2026-03-14T10:00:00 -0530', '2026-03-14T15:30:00', 'zoned'],
  ['2016-12-31T23:59:60Z', '2016-12-31T23:59:59', 'zoned'],
])('reads %s', (text, utc, form) => {
  expect(momentOf(text)).toMatchObject({ time: Date.parse(`${utc}Z`), form });
});

it('cuts the microseconds, and keeps every digit beside them', () => {
  const moment = momentOf('2026-03-14T10:00:00.0234569Z');
  expect(moment).toMatchObject({ micros: 23_456, fraction: '0234569' });
});

it.each([
  ...['1900-02-29', '2026-04-31', '2026-13-01', '2026-03-00', '20x6-03-14', '2026-03-14T'],
  ...['24:00', '10:60', '10:00:61', '10:00:0x', '10:00:00.', '10:00.5', '10:00:00 '].map(
    (clock) => `2026-03-14T${clock}`
  ),
  ...['+1', '+24', '+01:6', '+01:60', 'ZZ', ' CET'].map((zone) => `2026-03-14T10:00:00${zone}`),
])('refuses %j', (text) => {
  expect(momentOf(text)).toBeUndefined();
});
