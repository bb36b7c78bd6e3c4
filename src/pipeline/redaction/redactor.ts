import { MIB } from '../../base/units.ts';
import { canonicalize, WORKER_LIMITS } from '../../canonical/index.ts';
import { tokensOf } from '../../canonical/pointer.ts';
import { type FormatName, isTabular } from '../../formats/decoded.ts';
import type { SensitiveSettings } from '../../operations/config/settings/redaction.ts';
import { type Action, Matcher } from './matcher.ts';
import {
  elementsIn,
  type MappedFields,
  sourcesInItems,
  withElements,
  withSources,
} from './reach.ts';
import { hashWith, type OnValue, type RootOf, rewrite } from './rewrite.ts';
import { Seal, type Secrets } from './seal.ts';

export const MAX_REDACTED_RECORDS_BYTES = 32 * MIB;
/** A document is held as sent, as decoded, as rewritten, and in the kernel once more. */
const MAX_DOCUMENT_BYTES = 16 * MIB;
const LAYOUT_LIMITS = { maxOutputBytes: WORKER_LIMITS.maxOutputBytes, mayStayCompact: true };

/** A hash is 33 times as long as the shortest element, and the output grows by half at a time. */
const MAX_GROWTH = 50;

/** A record is a table's row, an object by itself, or an item of a document that is an array. */
export type RecordKind = 'row' | 'object' | 'item';

/** Removes a stream's sensitive values. */
export class Redactor {
  readonly seal: Seal;
  readonly hashes: boolean;
  readonly #byName: RootOf;
  readonly #byColumn: RootOf;

  /** The settings of the narrowest pattern come first. */
  constructor(
    secrets: Secrets,
    settings: readonly [SensitiveSettings, ...SensitiveSettings[]],
    {
      fields,
      requests,
      isXml,
    }: { fields?: MappedFields; requests?: boolean | undefined; isXml?: boolean } = {}
  ) {
    const rules = settings
      .flatMap(({ secret, drop, hash }) => {
        const key = secrets.secret(secret);
        const hashOf: Action = (text) => hashWith(key, text);
        return [
          ...drop.map((pointer) => ({ pointer, action: 'drop' as const })),
          ...hash.map((pointer) => ({ pointer, action: hashOf })),
        ];
      })
      .map(({ pointer, action }, rank) => ({ tokens: tokensOf(pointer), action, rank }));
    this.seal = new Seal(secrets, settings[0].secret);
    this.hashes = rules.some(({ action }) => action !== 'drop');
    const named = withSources(rules, fields, false);
    const inObject = Matcher.of(named, false, isXml);
    // Only a request's mapping leaves the items of an array under their indexes.
    const inItems = requests ? sourcesInItems(rules, fields) : [];
    const inArray = Matcher.of([...withElements(named), ...inItems], false, isXml);
    const inRow = Matcher.of(withSources(rules, fields, true), true);
    this.#byName = (isArray) => (isArray ? inArray : inObject);
    this.#byColumn = () => inRow;
  }

  /**
   * Canonical records in, canonical records out, line for line. `format` is what they were read
   * from: a mapping names the columns of CSV and TSV, and points into other formats.
   */
  records(ndjson: Uint8Array, format: FormatName, onValue?: OnValue): Uint8Array {
    return rewrite(ndjson, this.rulesFor(format), MAX_REDACTED_RECORDS_BYTES, onValue);
  }

  /** For a record on one line that may be redacted in part. Gives `json` itself if nothing is left to do. */
  stored(json: Uint8Array): Uint8Array {
    return rewrite(json, this.#byName, MAX_REDACTED_RECORDS_BYTES, undefined, {
      keepsHashes: true,
    });
  }

  rulesFor(format: FormatName): RootOf {
    return isTabular(format) ? this.#byColumn : this.#byName;
  }

  /** A canonical document in, a canonical document out. */
  document(json: Uint8Array, onValue?: OnValue): Uint8Array {
    const rewritten = rewrite(json, this.#byName, MAX_DOCUMENT_BYTES, onValue);
    return rewritten === json ? json : canonicalize(rewritten, LAYOUT_LIMITS);
  }

  /** The JSON Pointer of the sensitive field that this one names, or points into. */
  fieldAround(pointer: string): string | undefined {
    let place: Matcher | undefined = this.#byName(/^\/\d+\//.test(pointer));
    const depth = tokensOf(pointer).findIndex((token) => {
      place = place?.child(token);
      return place?.action !== undefined;
    });
    return depth < 0 ? undefined : pointer.split('/', depth + 2).join('/');
  }

  /** Whether a value that is moved from one place to another takes a sensitive one out of reach. */
  losesByMoving(from: readonly string[], to: readonly string[], within: RecordKind): boolean {
    const root = (within === 'row' ? this.#byColumn : this.#byName)(within === 'item');
    const records = within === 'item' ? elementsIn(root.rules).map((at) => root.at([at])) : [root];
    return records.some((record) => {
      const source = record?.at(from);
      return source !== undefined && !record?.at(to)?.covers(source);
    });
  }
}

/** The most memory that redacting so many canonical bytes takes, besides those bytes. */
export function redactionWorkingBytes(size: number): number {
  return Math.min(2 * MAX_GROWTH * size, 1.5 * MAX_REDACTED_RECORDS_BYTES);
}
