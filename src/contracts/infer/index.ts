import { linesOf } from '../../canonical/bytes.ts';
import { cellConverter } from '../../formats/csv/cells/convert.ts';
import { ExactNumbers } from '../validation/runtime/exact-numbers.ts';
import { isObject } from '../validation/runtime/program.ts';
import { META_SCHEMA_URIS } from '../validation/schema/drafts.ts';
import { type InferOptions, type Keywords, recordSchema } from './keywords.ts';
import { namesCode } from './names.ts';
import { Profile } from './profile.ts';
import { evidenceIn, type Table } from './table.ts';

export type { InferOptions } from './keywords.ts';

const decoder = new TextDecoder();

/** Drafts a JSON Schema that accepts every value that it was shown, and others like them. */
export class SchemaDraft {
  private readonly root = new Profile();
  private readonly numbers = new ExactNumbers();
  /** Each member as it would land if typed as a number, or `undefined` once one value cannot. */
  private readonly asNumbers = new Map<string, Profile | undefined>();
  private hasRows = false;

  get count(): number {
    return this.root.count;
  }

  /** Takes JSON values, each ended by a line feed. */
  add(records: Uint8Array, table?: Table): void {
    const readCell = table && numberReader(records, table);
    this.hasRows ||= table !== undefined;
    for (const line of linesOf(records)) {
      // Stand-ins keep 9007199254740993.5 from being rounded to an integer.
      const value = this.numbers.parse(decoder.decode(line));
      this.root.add(value);
      if (isObject(value)) this.addAsNumbers(value, readCell);
      this.numbers.release();
    }
  }

  schema(options: InferOptions = {}): Keywords {
    const columns = new Map(this.root.properties);
    for (const [name, profile] of this.asNumbers) {
      if (profile?.types.has('number') || profile?.types.has('integer')) columns.set(name, profile);
    }
    const schema = recordSchema(this.root, this.hasRows ? columns : undefined, options);
    return { $schema: META_SCHEMA_URIS[2020], ...schema };
  }

  private addAsNumbers(record: object, readCell: ReadCell | undefined): void {
    for (const [name, value] of Object.entries(record)) {
      if (!this.asNumbers.has(name)) this.asNumbers.set(name, new Profile());
      const profile = this.asNumbers.get(name);
      if (profile === undefined) continue;
      const json = typeof value === 'string' ? readCell?.(name, value) : undefined;
      const typed = json === undefined ? value : this.numbers.parse(json);
      if (typed === null || typeof typed === 'number') profile.add(typed);
      else this.asNumbers.set(name, undefined);
    }
  }
}

/** Digits with marks, or `1.2E-5`. Not `12E345` or `555 0100`, which may be codes. */
const PLAIN_NUMBER = /^-?\d(?:[\d.,]*\d)?(?:(?<=[.,]\d+)e\d{1,3}|e[-+]\d{1,3})?$/i;
/** A padded code, or a dotted one such as an address. */
const CODE = /^-?0\d|^\d+(?:\.\d+){2,}$/;

/** Reads a cell: the JSON of its number, `null` for a gap, or `undefined` if it must stay text. */
type ReadCell = (column: string, cell: string) => string | undefined;

/** A cell is a number where the CSV reader would take it for one, and nothing would be lost. */
function numberReader(records: Uint8Array, { notation, fixed }: Table): ReadCell {
  const convert = cellConverter({ types: ['number'], empty: 'null' }, notation);
  const readers = new Map<string, (cell: string) => string | undefined>();
  const readerOf = (column: string): ((cell: string) => string | undefined) => {
    if (fixed.has(column) || namesCode(column)) return () => undefined;
    const evidence = evidenceIn(records, column);
    return (cell) => {
      const json = convert(cell, evidence);
      const isPlain = PLAIN_NUMBER.test(cell.trim()) && !CODE.test(cell.trim());
      return typeof json === 'string' && (isPlain || json === 'null') ? json : undefined;
    };
  };
  return (column, cell) => {
    if (!readers.has(column)) readers.set(column, readerOf(column));
    return readers.get(column)?.(cell);
  };
}
