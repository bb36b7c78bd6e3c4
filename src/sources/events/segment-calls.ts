import { hasCode, LakegateError } from '../../base/errors/error.ts';
import { claim } from '../../base/memory.ts';
import { MIB } from '../../base/units.ts';
import { canonicalizeRecord, workingBytes } from '../../canonical/index.ts';
import { minified } from '../../canonical/minify.ts';
import { eachChild, endOfValue, holds, kindAt, spelled, valueAt } from '../../canonical/walk.ts';
import { contentStart } from '../../formats/text.ts';
import { maskSecrets } from '../../operations/access/secret.ts';
import type { SegmentType } from '../../operations/access/write-key.ts';
import { Defaults, type Member, ObjectWriter } from './object-writer.ts';

// Turns a body of Segment's tracking API into NDJSON, by copying ranges of its bytes.

const BATCH = spelled('batch');
const TYPE = spelled('type');
const WRITE_KEY = spelled('writeKey');
/** What a batch says once for all of its calls. */
const SHARED = ['context', 'integrations', 'sentAt'].map(spelled);
/** What the kernel refuses in text that is JSON all the same. */
const CALL_FAULTS = [
  'lone_surrogate',
  'invalid_utf8',
  'duplicate_key',
  'too_deep',
  'number_out_of_range',
] as const;

/** The calls of a batch, or the one call of this type, a line each and without any key. */
export async function segmentLines(
  body: Uint8Array,
  type: SegmentType | 'batch',
  maxBytes: number
): Promise<Uint8Array> {
  await claim(workingBytes(body.length));
  const json = compact(body);
  maskSecrets(json);
  if (kindAt(json) !== 'object') throw invalid('The body must be one JSON object.');
  if (type !== 'batch') {
    const typed = new TextEncoder().encode(`"type":"${type}"`);
    const size = json.length + typed.length + 2;
    await claim(size);
    const writer = new ObjectWriter(json, size, { dropped: [WRITE_KEY, TYPE], added: typed });
    if (writer.line(0) !== json.length) throw notWhole();
    return writer.lines;
  }
  const { batch, count, shared } = envelopeOf(json);
  const added = shared.reduce((sum, { start, end }) => sum + end - start + 1, 1);
  const size = json.length + count * added;
  if (size > maxBytes) {
    const message = `With its context in each call, the batch has over ${maxBytes / MIB} MiB. Send fewer calls at once.`;
    throw new LakegateError('payload_too_large', message, { details: { limit: maxBytes } });
  }
  await claim(size);
  const writer = new ObjectWriter(json, size, {
    dropped: [WRITE_KEY],
    defaults: new Defaults(json, shared),
  });
  eachChild(json, batch, (start) => writer.line(start));
  return writer.lines;
}

/** The body's own `writeKey`, or else its first call's. The body need not be valid. */
export function writeKeyIn(body: Uint8Array): string | undefined {
  const json = minified(body.subarray(contentStart(body)));
  const value = valueAt(json, '/writeKey') ?? valueAt(json, '/batch/0/writeKey');
  if (value === undefined || kindAt(value) !== 'string') return undefined;
  return new TextDecoder().decode(value.subarray(1, -1));
}

/**
 * `JSON.stringify` writes half an emoji without complaint, and that must not cost a batch. So a body
 * that is JSON but has no canonical form is only minified, and the pipeline rejects the calls at fault.
 */
function compact(body: Uint8Array): Uint8Array {
  try {
    return canonicalizeRecord(body);
  } catch (error) {
    if (!hasCode(error, ...CALL_FAULTS)) throw error;
    return minified(body.subarray(contentStart(body)));
  }
}

function envelopeOf(json: Uint8Array): { batch: number; count: number; shared: Member[] } {
  const shared: Member[] = [];
  let batch: number | undefined;
  let count = 0;
  const length = eachChild(json, 0, (start, keyEnd, valueStart) => {
    if (holds(json, start, keyEnd, BATCH) && kindAt(json, valueStart) === 'array') {
      if (batch !== undefined) throw repeated();
      batch = valueStart;
      return eachChild(json, valueStart, (at) => {
        count++;
        return endOfValue(json, at);
      });
    }
    const end = endOfValue(json, valueStart);
    const key = SHARED.find((each) => holds(json, start, keyEnd, each));
    if (key === undefined || kindAt(json, valueStart) === 'null') return end;
    if (shared.some((each) => holds(json, each.start, each.keyEnd, key))) throw repeated();
    shared.push({ start, keyEnd, valueStart, end });
    return end;
  });
  if (length !== json.length) throw notWhole();
  if (batch === undefined) throw invalid('A batch has its calls in an array named "batch".');
  return { batch, count, shared };
}

const invalid = (message: string): LakegateError =>
  new LakegateError('invalid_segment_call', message);
const notWhole = (): LakegateError =>
  new LakegateError('invalid_json', 'The JSON is cut short, or text follows it.');
const repeated = (): LakegateError =>
  new LakegateError('duplicate_key', 'The batch repeats one of its own members.');
