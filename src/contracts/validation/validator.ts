import { LakegateError } from '../../base/errors/error.ts';
import { withClaim } from '../../base/memory.ts';
import { LINE_FEED } from '../../canonical/ascii.ts';
import { minified } from '../../canonical/minify.ts';
import type { SchemaText } from '../../formats/schema-text.ts';
import type { RecordViolations, Validator, Violation } from '../contract.ts';
import { Engine, engineBytes, TOO_COSTLY, TOO_LARGE } from './runtime/engine.ts';
import type { Program } from './runtime/program.ts';
import { WHOLE_BYTES } from './runtime/windowed.ts';
import { cachedScreen } from './screen/screen.ts';

/** So many records list this many violations; later ones list their first. */
const DETAILED_RECORDS = 1000;
const VIOLATIONS_PER_RECORD = 10;

/** An engine in this isolate or in another. */
export type EngineAccess = {
  [Method in 'document' | 'records']: (
    ...input: Parameters<Engine[Method]>
  ) => Promise<ReturnType<Engine[Method]>>;
};

/** Runs a compiled schema in this isolate. */
export function validatorOf(program: Program, schema: SchemaText): Validator {
  const engine = new Engine(program);
  return validatorOver(
    {
      document: (json) => withClaim(engineBytes(json.length), () => engine.document(json)),
      records: (ndjson, limit) =>
        withClaim(engineBytes(ndjson.length), () => engine.records(ndjson, limit)),
    },
    schema
  );
}

/** Feeds an engine what does not pass the schema's screen, in portions that it can hold. */
export function validatorOver(engine: EngineAccess, schema: SchemaText): Validator {
  const screen = cachedScreen(schema);
  const screened: EngineAccess = {
    async document(json) {
      if (screen()?.passes(json)) return [];
      if (json.length <= WHOLE_BYTES || !isIndented(json)) return engine.document(json);
      return withClaim(json.length, () => engine.document(minified(json)));
    },
    async records(ndjson, limit) {
      const undecided = screen()?.undecidedIn(ndjson);
      if (!undecided) return engine.records(ndjson, limit);
      const { count, indexes, records } = undecided;
      const { failed = [] } = indexes.length > 0 ? await engine.records(records, limit) : {};
      return {
        count,
        failed: failed.map((each) => ({ ...each, index: indexes[each.index] as number })),
      };
    },
  };
  return {
    async checkDocument(json: Uint8Array): Promise<readonly Violation[]> {
      const violations = await screened.document(json);
      const keyword = violations[0]?.keyword;
      if (keyword === TOO_LARGE.keyword) {
        const message = `The document ${TOO_LARGE.message}, so it cannot be checked.`;
        throw new LakegateError('too_large_to_validate', message);
      }
      if (keyword !== TOO_COSTLY.keyword) return violations;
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
    const isLast = ndjson.length - start <= WHOLE_BYTES;
    let end = isLast ? ndjson.length : ndjson.lastIndexOf(LINE_FEED, start + WHOLE_BYTES - 1) + 1;
    if (end > start) {
      const limit = failed.length < DETAILED_RECORDS ? VIOLATIONS_PER_RECORD : 1;
      const window = await engine.records(ndjson.subarray(start, end), limit);
      for (const record of window.failed) fail(index + record.index, record.violations);
      index += window.count;
    } else {
      end = ndjson.indexOf(LINE_FEED, start) + 1 || ndjson.length;
      const found = await engine.document(ndjson.subarray(start, end - 1));
      if (found.length > 0) fail(index, found);
      index++;
    }
    start = end;
  }
  return failed;
}

function isIndented(json: Uint8Array): boolean {
  return json.subarray(0, -1).includes(LINE_FEED);
}
