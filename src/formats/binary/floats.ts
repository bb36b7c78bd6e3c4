import { POWERS, writeScaled } from './numbers.ts';
import type { Reader } from './reader.ts';
import type { Writer } from './writer.ts';

/** Writes the shortest decimal that reads back as the same double. */
export function copyDouble(reader: Reader, out: Writer): void {
  const at = reader.skip(8);
  const value = reader.view.getFloat64(at, true);
  if (Number.isFinite(value)) out.ascii(String(value));
  else refuse(reader, value, at);
}

/** Writes the shortest decimal that reads back as the same float: 0.1, not 0.10000000149011612. */
export function copyFloat(reader: Reader, out: Writer): void {
  const at = reader.skip(4);
  const value = reader.view.getFloat32(at, true);
  for (let places = 0; places <= 12 && Math.abs(value) < 2 ** 24; places++) {
    const power = POWERS[places] as number;
    const scaled = value * power;
    let units = Math.round(scaled);
    // Between two equally near, other languages take the even one.
    if (units - scaled === 0.5 && units % 2 !== 0) units--;
    if (Math.fround(units / power) !== value) continue;
    writeScaled(out, units, places);
    return;
  }
  if (!Number.isFinite(value)) {
    refuse(reader, value, at);
    return;
  }
  // Six digits hold any shorter spelling too, except where floats lose precision near zero.
  let digits = Math.abs(value) < 2 ** -126 ? 1 : 6;
  while (Math.fround(Number(value.toPrecision(digits))) !== value) digits++;
  out.ascii(value.toPrecision(digits));
}

function refuse(reader: Reader, value: number, at: number): void {
  reader.refuse('non_finite_number', `JSON cannot hold the ${value}`, at);
}
