import { isDeepStrictEqual } from 'node:util';
import {
  DuckDBDateValue,
  DuckDBDecimalValue,
  DuckDBListValue,
  DuckDBMapValue,
  DuckDBStructValue,
  DuckDBTimestampTZValue,
} from '@duckdb/node-api';
import Big from 'big.js';
import { expect, it } from 'vitest';
import { canonicalizeRecord } from '../../../src/canonical/index.ts';
import type { Field, ScalarType } from '../../../src/consumers/tables/columns/schema.ts';
import { writeParquet } from '../../../src/consumers/tables/parquet/write.ts';
import { Random } from '../../canonical/support/random.ts';
import { seeds } from '../../support/fuzzing.ts';
import { randomFields, Sampler } from './generate.ts';
import { inDuckDb, rowsOf } from './support.ts';

type Cell = bigint | number | string;

/** Without DuckDB's own classes. Text comes as it is. */
function plain(value: unknown): unknown {
  if (value instanceof DuckDBListValue) return value.items.map(plain);
  if (value instanceof DuckDBMapValue)
    return value.entries.map((entry) => [entry.key, plain(entry.value)]);
  if (value instanceof DuckDBStructValue) {
    return Object.fromEntries(
      Object.entries(value.entries).map(([name, each]) => [name, plain(each)])
    );
  }
  if (value instanceof DuckDBDecimalValue) return value.value;
  if (value instanceof DuckDBTimestampTZValue) return value.micros;
  return value instanceof DuckDBDateValue ? value.days : value;
}

/** DuckDB's client drops a U+FEFF from the start of a text. */
const withoutMarks = (value: unknown): unknown => {
  if (typeof value === 'string') return value.replace(/^\ufeff+/, '');
  if (Array.isArray(value)) return value.map(withoutMarks);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([name, each]) => [name, withoutMarks(each)])
  );
};

/** The scalar columns that have bounds, with their paths. */
const bounded = (fields: readonly Field[]): [string[], ScalarType][] =>
  fields.flatMap(({ name, type }): [string[], ScalarType][] => {
    if (type.kind === 'struct')
      return bounded(type.fields).map(([path, leaf]) => [[name, ...path], leaf]);
    const hasNone =
      type.kind === 'list' ||
      type.kind === 'map' ||
      type.kind === 'json' ||
      type.kind === 'boolean';
    return hasNone ? [] : [[[name], type]];
  });

const at = (tree: unknown, path: string[]): unknown =>
  path.reduce((node, name) => (node as Record<string, unknown> | null)?.[name] ?? null, tree);

const compare = (a: Cell, b: Cell): number =>
  typeof a === 'string'
    ? Buffer.from(a).compare(Buffer.from(b as string))
    : Number(a > b) - Number(a < b);

function literalOf(cell: Cell, type: ScalarType): string {
  if (type.kind === 'string')
    return `decode(unhex('${Buffer.from(cell as string).toString('hex')}'))`;
  if (type.kind === 'date') return `DATE '1970-01-01' + ${cell}`;
  if (type.kind === 'timestamp') return `make_timestamptz(${cell})`;
  if (type.kind !== 'decimal') return `'${cell}'::${type.kind}`;
  return `'${Big(`${cell}e-${type.scale}`).toFixed()}'::DECIMAL(${type.precision}, ${type.scale})`;
}

function cellOfBound(bound: string, type: ScalarType): Cell {
  if (type.kind === 'string') return bound;
  if (type.kind === 'date') return Date.parse(bound) / 86_400_000;
  if (type.kind === 'timestamp') return BigInt(Date.parse(bound)) * 1000n;
  if (type.kind === 'double') return Number(bound);
  return BigInt(Big(`${bound}e${type.kind === 'decimal' ? type.scale : 0}`).toFixed());
}

it.each(seeds(30, 20))(
  'DuckDB reads each value, and no bound hides one (seed %i)',
  async (seed) => {
    const random = new Random(seed);
    const fields = randomFields(random);
    const sampler = new Sampler(random);
    const samples = random.several(random.oneIn(15) ? 6000 : random.pick([1, 3, 40, 200]), () => ({
      ...sampler.record(fields),
      unfit: [...sampler.unfit].sort(),
    }));
    const lines = samples.map(({ json }) =>
      Buffer.from(canonicalizeRecord(json)).toString().trimEnd()
    );
    // Further columns make the pages small.
    const absent = random.several(samples.length > 1000 ? 1000 : 0, (index): Field => {
      return { name: `absent${index}`, keys: [`absent${index}`], type: { kind: 'long' } };
    });
    const { bytes, stats } = writeParquet(rowsOf(lines), { fields: [...fields, ...absent] });
    // Numbers become text, so that they keep their digits.
    const delta = JSON.parse(
      stats.replace(/"(?:[^"\\]|\\.)*"|(-?\d[\d.e+-]*)/g, (all, number) =>
        number ? `"${number}"` : all
      )
    );

    await inDuckDb(bytes, async (run) => {
      const struct = `struct_pack(${fields.map(({ name }) => name)})`;
      const found = (await run(`SELECT ${struct}, _record, _unfit FROM t`)).getRows();
      expect(found).toHaveLength(samples.length);
      for (const [index, { cell, unfit }] of samples.entries()) {
        const [cells, record, names] = found[index] ?? [];
        const actual = [
          withoutMarks(plain(cells)),
          record,
          JSON.parse(String(names ?? '[]')).sort(),
        ];
        const expected = [withoutMarks(cell), lines[index], unfit];
        if (!isDeepStrictEqual(actual, expected)) expect(actual).toEqual(expected);
      }

      for (const [path, type] of bounded(fields)) {
        const cells = samples
          .map(({ cell }) => at(cell, path) as Cell)
          .filter((cell) => cell !== null);
        const column = path.join('.');
        const count = async (filter: string): Promise<number> =>
          Number((await run(`SELECT count(*) FROM t WHERE ${column} ${filter}`)).getRows()[0]?.[0]);
        const nulls = samples.length - cells.length;
        expect(await count('IS NULL'), column).toBe(nulls);
        expect(Number(at(delta.nullCount, path) ?? nulls), column).toBe(nulls);
        cells.sort(compare);
        for (const [cell, bound, side] of [
          [cells[0], at(delta.minValues, path), -1],
          [cells.at(-1), at(delta.maxValues, path), 1],
        ] as [Cell | undefined, string | null, number][]) {
          if (cell === undefined) continue;
          const equal = cells.filter((other) => other === cell).length;
          expect(await count(`${side < 0 ? '<=' : '>='} ${literalOf(cell, type)}`), column).toBe(
            equal
          );
          if (bound !== null)
            expect(compare(cell, cellOfBound(bound, type)), column).not.toBe(side);
        }
      }
    });
  }
);
