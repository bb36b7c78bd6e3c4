import Big from 'big.js';
import type { DataType, Field, ScalarType } from '../../../src/consumers/tables/columns/schema.ts';
import type { Random } from '../../canonical/support/random.ts';

/** Some JSON, and what a column must hold for it. Whole numbers, decimals and times are bigints. */
export interface Sample {
  readonly json: string;
  readonly cell: unknown;
}

const KEYS = ['a', 'A', 'ab', '', 'a b', 'é', '"', '\n', '__proto__', '🚀', 'k'.repeat(70)];
const CHARACTERS = [...'abz "\\\n\t\b\f\r\u0000\u001f/é\ufeff\ud7ff\uffff🚀\u{10ffff}'];
const FIRST_SECOND = Date.parse('0001-01-02T00:00:00Z') / 1000;
const DAYS = 3_652_000;

export function randomFields(random: Random, depth = 0): Field[] {
  const keys = random.shuffled(KEYS).slice(0, depth === 0 ? 8 : 1 + random.below(3));
  return keys.map((key, index) => ({
    name: `f${index}`,
    keys: [key],
    type: randomType(random, depth + 1),
  }));
}

function randomType(random: Random, depth: number): DataType {
  const shape = depth > 4 ? 3 : random.below(7);
  if (shape === 0) return { kind: 'struct', fields: randomFields(random, depth) };
  if (shape === 1) return { kind: 'list', element: randomType(random, depth + 1) };
  if (shape === 2) return { kind: 'map', value: randomType(random, depth + 1) };
  const kinds = [
    'string',
    'json',
    'boolean',
    'long',
    'double',
    'timestamp',
    'date',
    'decimal',
  ] as const;
  const kind = random.pick(kinds);
  if (kind !== 'decimal') return { kind };
  const precision = random.pick([3, 9, 10, 18, 19, 38]);
  return { kind, precision, scale: random.below(precision) };
}

/** Makes the records of one file. */
export class Sampler {
  /** The columns that the last record does not fit. */
  readonly unfit = new Set<string>();
  readonly #random: Random;
  /** One value in so many is absent, null or unfit. */
  readonly #odds: number;

  constructor(random: Random) {
    this.#random = random;
    this.#odds = random.pick([2, 6, 200]);
  }

  record(fields: readonly Field[]): Sample {
    this.unfit.clear();
    return this.#struct(fields, '');
  }

  #struct(fields: readonly Field[], prefix: string): Sample {
    const members = this.#random.oneIn(4) ? ['"aa":{"a":["}"]}'] : [];
    const cells = fields.map(({ name, keys, type }) => {
      if (this.#random.oneIn(this.#odds)) return [name, null];
      const { json, cell } = this.#value(type, prefix + name);
      members.push(`${JSON.stringify(keys[0])}:${json}`);
      return [name, cell];
    });
    return { json: `{${members}}`, cell: Object.fromEntries(cells) };
  }

  #value(type: DataType, label: string): Sample {
    const random = this.#random;
    if (random.oneIn(this.#odds * 2)) return { json: 'null', cell: null };
    if (type.kind !== 'json' && random.oneIn(this.#odds * 4)) {
      this.unfit.add(label);
      const json = random.pick([
        type.kind === 'string' ? '7' : '"n/a"',
        type.kind === 'list' ? '{}' : '[[]]',
      ]);
      return { json, cell: null };
    }
    if (type.kind === 'struct') return this.#struct(type.fields, `${label}.`);
    if (type.kind === 'list') {
      const items = random.several(random.below(4), () => this.#value(type.element, label));
      return { json: `[${items.map(({ json }) => json)}]`, cell: items.map(({ cell }) => cell) };
    }
    if (type.kind !== 'map') return scalar(random, type);
    const keys = KEYS.filter(() => random.oneIn(6)).sort();
    const entries = keys.map((key) => ({ key, ...this.#value(type.value, label) }));
    return {
      json: `{${entries.map(({ key, json }) => `${JSON.stringify(key)}:${json}`)}}`,
      cell: entries.map(({ key, cell }) => [key, cell]),
    };
  }
}

function scalar(random: Random, type: ScalarType): Sample {
  const whole = (most: number): bigint =>
    BigInt(
      random.pick(['', '-']) +
        random.several(1 + random.below(most), () => random.below(10)).join('')
    );
  switch (type.kind) {
    case 'string': {
      const ending = random.several(random.below(4), () => random.pick(CHARACTERS)).join('');
      const text = 'x'.repeat(random.pick([0, 0, 30, 80])) + ending;
      return { json: JSON.stringify(text), cell: text };
    }
    case 'json': {
      const json = random.pick(['"a\\n"', '1e400', '{"a":[1,"]"]}', 'false']);
      return { json, cell: json };
    }
    case 'boolean': {
      const cell = random.oneIn(2);
      return { json: String(cell), cell };
    }
    case 'long': {
      const cell = BigInt.asIntN(64, whole(20));
      return { json: String(cell), cell };
    }
    case 'decimal': {
      const cell = whole(type.precision);
      return { json: Big(`${cell}e-${type.scale}`).toString(), cell };
    }
    case 'double': {
      const json = Big(
        `${whole(24)}e${random.oneIn(4) ? random.below(560) - 280 : -random.below(9)}`
      ).toString();
      return { json, cell: Number(json) };
    }
    case 'date': {
      const days = FIRST_SECOND / 86_400 + random.below(DAYS);
      return { json: `"${new Date(days * 86_400_000).toISOString().slice(0, 10)}"`, cell: days };
    }
    case 'timestamp': {
      const day = random.oneIn(2) ? 1.7e9 : FIRST_SECOND + random.below(DAYS) * 86_400;
      const second = day + random.below(86_400);
      const [zone, minutes] = random.pick([
        ['Z', 0],
        ['+05:30', 330],
        ['-0800', -480],
        [' UTC', 0],
      ] as const);
      const fraction = random.several(random.below(10), () => random.below(10)).join('');
      const clock = new Date((second + minutes * 60) * 1000).toISOString().slice(0, 19);
      return {
        json: `"${clock}${fraction && `.${fraction}`}${zone}"`,
        cell: BigInt(second) * 1_000_000n + BigInt(fraction.padEnd(6, '0').slice(0, 6)),
      };
    }
  }
}
