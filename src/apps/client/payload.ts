import { LakegateError } from '../../base/errors/error.ts';

/** Text and bytes go as they are. Any other object goes as JSON. */
export type Payload = string | ArrayBuffer | ArrayBufferView | Blob | object;

export interface Encoded {
  readonly bytes: Uint8Array<ArrayBuffer>;
  /** Absent when the gateway is to tell the format by the first bytes. */
  readonly contentType?: string | undefined;
}

const utf8 = (text: string): Encoded['bytes'] => new TextEncoder().encode(text) as Encoded['bytes'];

/** Always a copy, so every attempt sends the same bytes even if the caller reuses its buffer. */
export function encode(payload: Payload): Encoded | Promise<Encoded> {
  if (typeof payload === 'string') {
    if (/\p{Cs}/u.test(payload)) throw unsendable('half of a surrogate pair');
    return { bytes: utf8(payload) };
  }
  if (payload instanceof ArrayBuffer) return encode(new Uint8Array(payload));
  if (ArrayBuffer.isView(payload)) {
    const { buffer, byteOffset, byteLength } = payload;
    return { bytes: new Uint8Array(buffer, byteOffset, byteLength).slice() };
  }
  if (payload instanceof Blob) {
    const contentType = payload.type || undefined;
    return payload.arrayBuffer().then((buffer) => ({ bytes: new Uint8Array(buffer), contentType }));
  }
  try {
    return { bytes: utf8(JSON.stringify(payload, refuseLosses)), contentType: 'application/json' };
  } catch (cause) {
    if (cause instanceof LakegateError) throw cause;
    const message = 'The payload cannot be written as JSON. It may refer to itself.';
    throw new LakegateError('invalid_request', message, { cause });
  }
}

/** `JSON.stringify` would write `null` or `{}` for these, and that would land. */
function refuseLosses(this: Record<string, unknown>, name: string, value: unknown): unknown {
  if (typeof value === 'bigint') throw unsendable('a BigInt');
  if (typeof value === 'number' && !Number.isFinite(value)) throw unsendable(String(value));
  if (value === null && this[name] instanceof Date) throw unsendable('an invalid Date');
  if (Array.isArray(this) && ['undefined', 'function', 'symbol'].includes(typeof value)) {
    throw unsendable(`an array with an item of type ${typeof value}`);
  }
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  const kind = Object.prototype.toString.call(value).slice(8, -1);
  const isOpaque = Symbol.iterator in value || Symbol.asyncIterator in value;
  if (isOpaque || (kind !== 'Object' && Object.keys(value).length === 0)) {
    throw unsendable(`an object of type ${kind}`);
  }
  return value;
}

function unsendable(what: string): LakegateError {
  return new LakegateError(
    'invalid_request',
    `The payload holds ${what}, which cannot be sent without changing it.`
  );
}
