import { LakegateError } from '../base/errors/error.ts';
import { claim } from '../base/memory.ts';
import { workingBytes } from '../canonical/index.ts';
import { errorAt } from './binary/reader.ts';
import { uuid } from './binary/strings.ts';
import type { MemoryContext } from './binary/transcode.ts';
import type { DecodedDocument } from './decoded.ts';
import { decodeJson } from './json.ts';
import { lazy } from './lazy.ts';
import type { DecodeContext } from './payload.ts';
import { limitsBeside, WORKER_DECODE_LIMITS } from './payload.ts';

const avro = lazy(() => import('./avro/message.ts'));
const protobuf = lazy(() => import('./protobuf/message.ts'));

/** By the first byte: 0 before a numeric id, and 1 before a GUID. */
const PREFIX_BYTES = [5, 17];

/** Decodes one message in Confluent's wire format, by the schema that its first bytes name. */
export async function decodeConfluent(
  bytes: Uint8Array,
  context: Pick<DecodeContext, 'findSchema'> & MemoryContext
): Promise<DecodedDocument> {
  const start = PREFIX_BYTES[bytes[0] as number];
  if (start === undefined || bytes.length < start) {
    const advice = 'A message starts with 0 and a 4-byte id, or with 1 and a 16-byte GUID.';
    throw errorAt('invalid_wire_format', "There is no schema's id", 0, advice);
  }
  const id = bytes[0] === 0 ? numericId(bytes) : uuid(bytes.subarray(1, start));
  const schema = await context.findSchema(id);
  if (!schema) {
    const message = `The registry has no schema ${id}. Point the producer's serializer at this gateway's /registry.`;
    throw new LakegateError('unknown_schema', message, { details: { schemaId: id } });
  }
  if (schema.type === 'JSON') {
    const text = bytes.subarray(start);
    const heldBytes = context.heldBytes ?? 0;
    const limits = limitsBeside(heldBytes, text.length, context.limits ?? WORKER_DECODE_LIMITS);
    await claim(workingBytes(text.length) - text.length);
    return { ...decodeJson(text, limits), format: 'confluent', claimedSchemaId: schema.id };
  }
  const decode =
    schema.type === 'AVRO'
      ? (await avro()).decodeAvroMessage
      : (await protobuf()).decodeProtobufMessage;
  const value = await decode(bytes, start, schema, context);
  return { kind: 'document', format: 'confluent', extension: 'json', stored: value, value };
}

function numericId(bytes: Uint8Array): number {
  let id = 0;
  for (let at = 1; at <= 4; at++) id = id * 256 + (bytes[at] as number);
  return id;
}
