import { linesOf } from '../../canonical/bytes.ts';
import { ExactNumbers } from '../validation/runtime/exact-numbers.ts';
import { isObject } from '../validation/runtime/keywords/keyword.ts';
import { META_SCHEMA_URIS } from '../validation/schema/drafts.ts';
import { type InferOptions, type Keywords, recordSchema } from './keywords.ts';
import { numberReader, type ReadCell } from './number-columns.ts';
import { Profile } from './profile.ts';
import type { Table } from './table.ts';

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
