// Ajv needs a parsed value and, for the registry's schemas, a call to another Worker. Those cost
// more than the rest of a request. The screen reads the bytes instead, and only ever lets a value
// pass: whatever fails, or is beyond it, goes to Ajv for the verdict.

import { LRUCache } from 'lru-cache';
import { LINE_FEED } from '../../../canonical/ascii.ts';
import type { SchemaText } from '../../../formats/schema-text.ts';
import { EffortSpent } from '../runtime/effort.ts';
import { ExactNumbers } from '../runtime/exact-numbers.ts';
import { Session } from '../runtime/session.ts';
import { readDocuments } from '../schema/documents.ts';
import { flatten } from '../schema/flatten.ts';
import { FlatScreen } from './flat.ts';
import { Reader, UNREAD } from './reader.ts';
import { type Shape, shapeOf } from './shape.ts';
import { Walk } from './walk.ts';

/** Far below Ajv's allowance: the screen is of use only while it is quick. */
const BASE_STEPS = 100_000;
const STEPS_PER_BYTE = 3;
const BUILD_STEPS = 10_000_000;

/** For all screens together. A part takes about 200 bytes. */
const MAX_KEPT_PARTS = 25_000;
/** A screen that has lost its place waits so many checks, or too many would rebuild each other out. */
const REST_CHECKS = 200;

/** The records of a text that Ajv must see. */
export interface Undecided {
  readonly count: number;
  readonly indexes: readonly number[];
  readonly records: Uint8Array;
}

export class Screen {
  readonly parts: number;
  readonly #root: Shape;
  readonly #flat: FlatScreen | undefined;
  readonly #session: Session;

  /** The schema must have compiled. */
  constructor(schema: SchemaText) {
    const numbers = new ExactNumbers();
    const definitions = flatten(readDocuments(schema, numbers));
    this.#session = new Session({ units: [], code: [], patterns: [], numbers: numbers.texts });
    this.#session.effort.left = BUILD_STEPS;
    ({ root: this.#root, parts: this.parts } = shapeOf(definitions, this.#session));
    this.#flat = FlatScreen.of(this.#root);
  }

  /** Whether a canonical document is surely valid. */
  passes(json: Uint8Array): boolean {
    const end = this.#endOf(new Walk(this.#readerOf(json), this.#session.numbers), 0) ?? -1;
    return end >= 0 && (end === json.length || json[end] === LINE_FEED);
  }

  /** Takes at most `WHOLE_BYTES` of canonical records. */
  undecidedIn(ndjson: Uint8Array): Undecided {
    const walk = new Walk(this.#readerOf(ndjson), this.#session.numbers);
    const sure = this.#flat?.endsIn(ndjson, (shape, at) => this.#endOf(walk, at, shape)) ?? [];
    const indexes: number[] = [];
    const lines: Uint8Array[] = [];
    let count = 0;
    let end: number | undefined = -1;
    for (let start = 0; start < ndjson.length; count++) {
      // Once one record is beyond the screen, the next most likely are.
      end &&= sure[count] || this.#endOf(walk, start);
      const isValid = end !== undefined && end >= 0 && ndjson[end] === LINE_FEED;
      const next =
        (isValid ? (end as number) : ndjson.indexOf(LINE_FEED, start)) + 1 || ndjson.length;
      if (!isValid) {
        indexes.push(count);
        lines.push(ndjson.subarray(start, next));
      }
      start = next;
    }
    return { count, indexes, records: indexes.length === count ? ndjson : Buffer.concat(lines) };
  }

  #readerOf(json: Uint8Array): Reader {
    const { effort } = this.#session;
    effort.left = BASE_STEPS + STEPS_PER_BYTE * json.length;
    return new Reader(json, effort);
  }

  /** Undefined if the screen cannot tell. */
  #endOf(walk: Walk, start: number, shape = this.#root): number | undefined {
    try {
      return walk.value(shape, start);
    } catch (error) {
      if (error === UNREAD || isTooMuch(error)) return undefined;
      throw error;
    } finally {
      this.#session.numbers.release();
    }
  }
}

const screens = new LRUCache<object, Screen>({
  maxSize: MAX_KEPT_PARTS,
  sizeCalculation: ({ parts }) => parts + 10,
});

/** Gives the schema's screen, if memory has room for it. */
export function cachedScreen(schema: SchemaText): () => Screen | undefined {
  const key = {};
  let rest = 0;
  return () => {
    const kept = screens.get(key);
    if (kept || rest-- > 0) return kept;
    rest = REST_CHECKS;
    try {
      return screens.set(key, new Screen(schema)).get(key);
    } catch (error) {
      if (isTooMuch(error)) return undefined;
      throw error;
    }
  };
}

function isTooMuch(error: unknown): boolean {
  return error instanceof EffortSpent || error instanceof RangeError;
}
