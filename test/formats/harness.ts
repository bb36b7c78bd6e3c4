import { LakegateError } from '../../src/base/errors/error.ts';
import { type DecodeContext, decode } from '../../src/formats/decode.ts';

export const bytesOf = (body: string | Uint8Array) =>
  typeof body === 'string' ? Buffer.from(body) : body;

export const textOf = (bytes: Uint8Array) => Buffer.from(bytes).toString();

export const read = (body: string | Uint8Array, context: Partial<DecodeContext> = {}) =>
  decode(bytesOf(body), {
    settings: {},
    findSchema: async () => undefined,
    ...context,
  });

export async function landed(body: string | Uint8Array, context: Partial<DecodeContext> = {}) {
  return textOf((await read(body, context)).stored);
}

/** The error that a body is refused with. Anything else fails the test. */
export async function refusal(body: string | Uint8Array, context: Partial<DecodeContext> = {}) {
  const outcome = await read(body, context).catch((error) => error);
  if (outcome instanceof LakegateError) return outcome;
  throw outcome instanceof Error ? outcome : new Error(`Landed as ${textOf(outcome.stored)}`);
}
