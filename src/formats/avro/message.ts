import { hasCode, LakegateError } from '../../base/errors/error.ts';
import { canonicalize } from '../../canonical/index.ts';
import { Reader } from '../binary/reader.ts';
import { type MemoryContext, transcode, USUAL_GROWTH } from '../binary/transcode.ts';
import type { IdentifiedSchema } from '../schema-text.ts';
import { planOf } from './plan.ts';
import { copyBytes, copyValue } from './value.ts';

export const REPEATED_KEY = 'A map repeats a key, and readers disagree on which value wins.';

/** The canonical JSON of the one Avro value that fills `bytes` from `start` on. */
export function decodeAvroMessage(
  bytes: Uint8Array,
  start: number,
  schema: IdentifiedSchema,
  context: MemoryContext
): Promise<Uint8Array> {
  const plan = planOf(schema.id, schema);
  return transcode(
    () => bytes.length,
    bytes.length * USUAL_GROWTH,
    context,
    (out, limits) => {
      const reader = new Reader(bytes, 'invalid_avro');
      reader.at = start;
      // Confluent's serializers write a message of plain bytes without their length.
      if (plan.kind === 'bytes') copyBytes(reader, out, plan, reader.end - start);
      else copyValue(reader, out, plan, 0);
      if (reader.at < reader.end) {
        throw reader.error(`Bytes that schema ${schema.id} does not explain follow the value`);
      }
      try {
        return canonicalize(out.bytes.subarray(0, out.at), limits);
      } catch (error) {
        // The kernel's position is one in JSON that the sender never saw.
        throw hasCode(error, 'duplicate_key') ? new LakegateError(error.code, REPEATED_KEY) : error;
      }
    }
  );
}
