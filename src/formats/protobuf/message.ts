import { hasCode } from '../../base/errors/error.ts';
import { bufferOf } from '../../canonical/bytes.ts';
import { canonicalize } from '../../canonical/index.ts';
import { errorAt, Reader } from '../binary/reader.ts';
import { type MemoryContext, transcode, USUAL_GROWTH } from '../binary/transcode.ts';
import type { IdentifiedSchema } from '../schema-text.ts';
import { type Declared, type MessagePlan, planOf } from './plan.ts';
import { MessageCopier } from './value.ts';

interface Body {
  readonly bytes: Uint8Array;
  /** Where the message starts, after its indexes. */
  readonly start: number;
  readonly context: MemoryContext;
}

/** The canonical JSON of the message indexes and the message that fill `bytes` from `at` on. */
export function decodeProtobufMessage(
  bytes: Uint8Array,
  at: number,
  schema: IdentifiedSchema,
  context: MemoryContext
): Promise<Uint8Array> {
  const { plans, start } = readIndexes(bytes, at, planOf(schema.id, schema));
  const body = { bytes, start, context };
  return plans.length === 1
    ? decodeAs(plans[0] as MessagePlan, body)
    : decodeEither(plans, body, at);
}

function decodeAs(plan: MessagePlan, { bytes, start, context }: Body): Promise<Uint8Array> {
  return transcode(
    () => bytes.length,
    bytes.length * USUAL_GROWTH,
    context,
    (out, limits) => {
      for (let dropsRepeatedKeys = false; ; dropsRepeatedKeys = true) {
        const reader = new Reader(bytes, 'invalid_protobuf');
        reader.at = start;
        out.at = 0;
        new MessageCopier(reader, out, dropsRepeatedKeys).copy(plan);
        try {
          return canonicalize(out.bytes.subarray(0, out.at), limits);
        } catch (error) {
          if (dropsRepeatedKeys || !hasCode(error, 'duplicate_key')) throw error;
        }
      }
    }
  );
}

/** Takes the one type that the bytes fit, and never guesses between two. */
async function decodeEither(
  plans: readonly MessagePlan[],
  body: Body,
  at: number
): Promise<Uint8Array> {
  const values: Uint8Array[] = [];
  let misfit: unknown;
  for (const plan of plans) {
    try {
      values.push(await decodeAs(plan, body));
    } catch (error) {
      if (!hasCode(error, 'invalid_protobuf', 'unknown_field', 'invalid_utf8')) throw error;
      misfit ??= error;
    }
  }
  const [first, second] = values;
  if (!first) throw misfit;
  if (!second || bufferOf(first).equals(second)) return first;
  const what = `Clients mean either ${plans.map(({ name }) => name).join(' or ')} by the indexes`;
  const advice = 'Declare nested messages before the map fields beside them.';
  throw errorAt('invalid_wire_format', what, at, advice);
}

interface Addressed {
  /** What the indexes may mean: one message type, or two. */
  readonly plans: readonly MessagePlan[];
  /** Where the message starts. */
  readonly start: number;
}

/** No field's tag is smaller. */
const FIRST_TAG = 8;

/** Reads Confluent's message indexes, the path from a file to one of its message types. */
function readIndexes(bytes: Uint8Array, at: number, file: readonly Declared[]): Addressed {
  const top = file[0]?.plan;
  if (bytes[at] === 0 && top) return { plans: [top], start: at + 1 };

  const reader = new Reader(bytes, 'invalid_wire_format');
  reader.at = at;
  // Python and Go count the entries of maps among a message's nested types; JavaScript does not.
  let counting: Declared | undefined = { plan: undefined, nested: file };
  let skipping: Declared | undefined = counting;
  let left = at < bytes.length ? reader.signed() : 0;
  for (; left > 0 && reader.at < bytes.length && (counting || skipping); left--) {
    const index = reader.signed();
    counting = counting?.nested[index];
    skipping = skipping?.nested.filter(({ plan }) => plan)[index];
  }
  const plans = [...new Set([counting?.plan, skipping?.plan])].filter((plan) => plan !== undefined);
  if (left === 0 && plans.length > 0) return { plans, start: reader.at };

  // KafkaJS writes no indexes, which leaves no doubt when the file has just one message.
  const mayLackIndexes = (bytes[at] ?? FIRST_TAG) >= FIRST_TAG;
  if (mayLackIndexes && top && file.length === 1) return { plans: [top], start: at };
  const advice = mayLackIndexes ? 'They can be left out only if the schema has one message.' : '';
  throw errorAt('invalid_wire_format', 'The schema has no message with the indexes', at, advice);
}
