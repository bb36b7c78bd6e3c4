import { LakegateError } from '../../base/errors/error.ts';
import { BACKSLASH, LINE_FEED, QUOTE, SPACE } from '../../canonical/ascii.ts';
import type { SchemaText } from '../../formats/schema-text.ts';
import {
  MAX_VALIDATED_BYTES,
  type RecordViolations,
  type Validator,
  type Violation,
} from '../contract.ts';
import { type Engine, TOO_COSTLY } from './runtime/engine.ts';
import { WINDOW_BYTES } from './runtime/windowed.ts';
import { screenKeeper } from './screen/screen.ts';

/** So many records list this many violations; later ones list their first. */
const DETAILED_RECORDS = 1000;
const VIOLATIONS_PER_RECORD = 10;

const SIZE_RULE = `past ${MAX_VALIDATED_BYTES / 2 ** 20} MiB, not counting white space`;
const TOO_LARGE: Violation = { pointer: '', keyword: 'size', message: `is ${SIZE_RULE}` };

/** An engine in this isolate or in another. */
export type EngineAccess = {
  [Method in 'document' | 'records']: (
    ...input: Parameters<Engine[Method]>
  ) => ReturnType<Engine[Method]> | Promise<ReturnType<Engine[Method]>>;
};

/** Feeds an engine what does not pass the schema's screen, in portions that it can hold. */
export function validatorOver(engine: EngineAccess, schema: SchemaText): Validator {
  const screen = screenKeeper(schema);
  const screened: EngineAccess = {
    document: (json) => (screen()?.passes(json) ? [] : engine.document(json)),
    async records(ndjson, limit) {
      const suspects = screen()?.sift(ndjson);
      if (!suspects) return engine.records(ndjson, limit);
      const { count, indexes, records } = suspects;
      const { failed = [] } = indexes.length > 0 ? await engine.records(records, limit) : {};
      return {
        count,
        failed: failed.map((each) => ({ ...each, index: indexes[each.index] as number })),
      };
    },
  };
  return {
    async checkDocument(json: Uint8Array): Promise<readonly Violation[]> {
      if (screen()?.passes(json)) return [];
      const violations = await engine.document(json.length > WINDOW_BYTES ? compact(json) : json);
      if (violations[0]?.keyword !== TOO_COSTLY.keyword) return violations;
      throw new LakegateError(
        'validation_too_costly',
        `The payload ${TOO_COSTLY.message}. Send it in smaller parts, or simplify the contract.`
      );
    },
    checkRecords: (ndjson) => checkRecords(screened, ndjson),
  };
}

async function checkRecords(engine: EngineAccess, ndjson: Uint8Array): Promise<RecordViolations[]> {
  const failed: RecordViolations[] = [];
  // Rows of a bad file mostly fail alike, and then share one list.
  const lists = new Map<string, readonly Violation[]>();
  function fail(index: number, found: readonly Violation[]): void {
    const listed = found.slice(0, failed.length < DETAILED_RECORDS ? VIOLATIONS_PER_RECORD : 1);
    const key = listed.map(({ pointer, message }) => `${pointer} ${message}`).join('\n');
    if (lists.size < DETAILED_RECORDS && !lists.has(key)) lists.set(key, listed);
    failed.push({ index, violations: lists.get(key) ?? listed });
  }

  for (let start = 0, index = 0; start < ndjson.length; ) {
    const isLast = ndjson.length - start <= WINDOW_BYTES;
    let end = isLast ? ndjson.length : ndjson.lastIndexOf(LINE_FEED, start + WINDOW_BYTES - 1) + 1;
    if (end > start) {
      const limit = failed.length < DETAILED_RECORDS ? VIOLATIONS_PER_RECORD : 1;
      const window = await engine.records(ndjson.subarray(start, end), limit);
      for (const record of window.failed) fail(index + record.index, record.violations);
      index += window.count;
    } else {
      end = ndjson.indexOf(LINE_FEED, start) + 1 || ndjson.length;
      const record = ndjson.subarray(start, end - 1);
      const found =
        record.length > MAX_VALIDATED_BYTES ? [TOO_LARGE] : await engine.document(record);
      if (found.length > 0) fail(index, found);
      index++;
    }
    start = end;
  }
  return failed;
}

/** Drops white space, so that the limit does not depend on how deep the lines are indented. */
function compact(json: Uint8Array): Uint8Array {
  const kept = new Uint8Array(Math.min(json.length, MAX_VALIDATED_BYTES));
  let length = 0;
  for (let at = 0; at < json.length && length <= kept.length; at++) {
    let byte = json[at] as number;
    if (byte <= SPACE) continue;
    kept[length++] = byte;
    if (byte !== QUOTE) continue;
    do {
      byte = json[++at] ?? QUOTE;
      kept[length++] = byte;
      if (byte === BACKSLASH) kept[length++] = json[++at] as number;
    } while (byte !== QUOTE);
  }
  if (length <= kept.length) return kept.subarray(0, length);
  throw new LakegateError(
    'too_large_to_validate',
    `The document is ${SIZE_RULE}, and cannot be checked. Send its items as NDJSON.`
  );
}
