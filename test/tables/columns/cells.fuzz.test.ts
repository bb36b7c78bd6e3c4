import Big from 'big.js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalize, canonicalizeRecord } from '../../../src/canonical/index.ts';
import { onOneLine } from '../../../src/consumers/records/lines.ts';
import { cellReader } from '../../../src/consumers/tables/columns/cells.ts';
import { DECIMAL } from '../../../src/consumers/tables/columns/schema.ts';
import { fuzzing } from '../../support/fuzzing.ts';

const canonical = (json: string) => Buffer.from(canonicalizeRecord(json));

const cellOf = (kind: string, json: Uint8Array) =>
  cellReader(kind === 'decimal' ? DECIMAL : { kind })(json, 0, json.length);

function integerOf(kind: string, json: Uint8Array) {
  const cell = cellOf(kind, json);
  return cell === undefined ? undefined : BigInt(cell);
}

test('a record on one line is what the kernel would write', () => {
  fc.assert(
    fc.property(fc.array(fc.json({ stringUnit: 'binary' }), { minLength: 1 }), (documents) => {
      const lines = onOneLine(
        Buffer.concat(documents.map((json) => Buffer.from(canonicalize(json))))
      );
      expect(lines.map((line) => Buffer.from(line))).toEqual(documents.map(canonical));
    }),
    fuzzing(300)
  );
});

test('a number fills an exact column only if it fits, and a double with the nearest', () => {
  const number = fc.stringMatching(/^-?(0|[1-9]\d{0,21})(\.\d{1,20})?(e-?(\d|[1-3]\d|3\d\d))?$/, {
    size: 'large',
  });
  fc.assert(
    fc.property(number, (text) => {
      const [json, value] = [canonical(text), Big(text)];
      const whole = (big: Big, isInRange: boolean) =>
        isInRange && big.round().eq(big) ? BigInt(big.toFixed()) : undefined;
      const edge = Big(2).pow(63);
      expect(integerOf('long', json)).toBe(whole(value, value.lt(edge) && value.gte(edge.neg())));
      expect(integerOf('decimal', json)).toBe(whole(value.times('1e18'), value.abs().lt('1e20')));
      if (Number.isFinite(Number(text))) expect(cellOf('double', json) + 0).toBe(Number(text) + 0);
    }),
    fuzzing(2000)
  );
});

test('a time fills a column only if the calendar has it', () => {
  const parts = fc.tuple(
    ...[9999, 13, 32, 25, 61, 61, 25, 61].map((most) => fc.noBias(fc.nat(most)))
  );
  const two = (n: number) => String(n).padStart(2, '0');
  fc.assert(
    fc.property(parts, fc.stringMatching(/^\d{1,8}$/), (numbers, digits) => {
      const [year, month, day, hour, minute, second, zoneHour, zoneMinute] = numbers;
      const date = `${String(year).padStart(4, '0')}-${two(month)}-${two(day)}`;
      const time = `${date}T${[hour, minute, second].map(two).join(':')}.${digits}-${two(zoneHour)}:${two(zoneMinute)}`;
      const midnight = new Date(0);
      midnight.setUTCFullYear(year, month - 1, day);
      const isDay =
        year > 0 && midnight.getUTCMonth() === month - 1 && midnight.getUTCDate() === day;
      expect(cellOf('date', canonical(`"${date}"`))).toBe(
        isDay ? +midnight / 86_400_000 : undefined
      );

      const fits =
        isDay && Math.max(hour, zoneHour) < 24 && Math.max(minute, zoneMinute) < 60 && second <= 60;
      const seconds =
        +midnight / 1000 +
        ((hour + zoneHour) * 60 + minute + zoneMinute) * 60 +
        Math.min(second, 59);
      const micros = Big(`0.${digits.slice(0, 6)}`)
        .plus(seconds)
        .times(1e6);
      expect(integerOf('timestamp', canonical(`"${time}"`))).toBe(
        fits ? BigInt(micros.toFixed()) : undefined
      );
    }),
    fuzzing(2000)
  );
});
