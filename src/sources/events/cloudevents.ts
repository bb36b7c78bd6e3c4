import { isUtf8 } from 'node:buffer';
import { LakegateError } from '../../base/errors/error.ts';
import { claim } from '../../base/memory.ts';
import { OPEN_ARRAY, OPEN_OBJECT } from '../../canonical/ascii.ts';
import { bufferOf } from '../../canonical/bytes.ts';
import { canonicalizeRecord, workingBytes } from '../../canonical/index.ts';
import { declaredCharset } from '../../formats/media-types.ts';
import { contentStart, encodingNamed } from '../../formats/text.ts';
import type { EventRules } from '../../pipeline/events/rules.ts';
import { isRefusal } from '../../pipeline/refusal.ts';
import { asUtf8 } from './body.ts';

// CloudEvents 1.0 over HTTP. A message in binary mode becomes the envelope of the JSON event format.

const JSON_TYPE = /^[^;]*[/+]json\s*(;|$)/i;
const TEXT_TYPE = /^(text\/[^;]*|[^;]*[/+](xml|yaml|x-www-form-urlencoded))\s*(;|$)/i;
/** What the JavaScript SDK sends for an event that has no `datacontenttype`, whatever its data. */
const UNSTATED_TYPE = 'application/json; charset=utf-8';
const QUOTED = /^"((?:[^"\\]|\\.)*)"$/;
const PERCENT_ENCODED = /(?:%[0-9a-f]{2})+/gi;

export const CLOUDEVENT_RULES: EventRules = {
  id: ['/source', '/id'],
  required: ['/specversion', '/type'],
  // Extensions lose their types in binary mode, and brokers change them from hop to hop.
  compare: ['type', 'subject', 'time', 'dataschema', 'data', 'data_base64'],
};

/** A batch counts as structured: both are JSON that needs no more than the rules. */
export function cloudEventMode(headers: Headers): 'structured' | 'binary' | undefined {
  if (/^application\/cloudevents/i.test(headers.get('content-type') ?? '')) return 'structured';
  return headers.has('ce-specversion') || headers.has('ce-id') ? 'binary' : undefined;
}

export interface Envelope {
  readonly json: Uint8Array;
  /** Set when the message is no valid event. `json` then holds it as it came, for quarantine. */
  readonly fault: LakegateError | undefined;
}

export async function envelopeOf(headers: Headers, body: Uint8Array): Promise<Envelope> {
  const attributes = new Map<string, string>();
  let fault: LakegateError | undefined;
  for (const [header, value] of headers) {
    if (!header.startsWith('ce-')) continue;
    const name = header.slice(3);
    const isData = name === 'data' || name === 'data_base64';
    const text = decoded(value);
    if (isData) fault = invalid(`${header} cannot be a header. Send the data as the body.`);
    if (text === undefined)
      fault = invalid(`${header} is not percent-encoded UTF-8. Encode it, or use structured mode.`);
    attributes.set(isData ? header : name, text ?? value);
  }
  const type = headers.get('content-type');
  if (type && type !== UNSTATED_TYPE) attributes.set('datacontenttype', type);
  const head = JSON.stringify(Object.fromEntries(attributes));
  if (body.length === 0) return { json: Buffer.from(head), fault };

  await claim(workingBytes(body.length) + body.length);
  let data: Data;
  try {
    data = await dataOf(body, attributes.get('datacontenttype'));
  } catch (error) {
    if (!isRefusal(error)) throw error;
    fault ??= error;
    data = ['data', body];
  }
  const [name, json] = data;
  const parts = [Buffer.from(`${head.slice(0, -1)},"${name}":`), json, Buffer.from('}')];
  return { json: Buffer.concat(parts), fault };
}

type Data = readonly [name: 'data' | 'data_base64', json: Uint8Array];

async function dataOf(body: Uint8Array, type: string | undefined): Promise<Data> {
  const charset = declaredCharset(type);
  if (type === undefined || JSON_TYPE.test(type)) {
    try {
      return ['data', canonicalizeRecord(await asUtf8(body, charset, 3 * body.length))];
    } catch (error) {
      const first = body[contentStart(body)];
      const isMeant =
        type !== undefined || (isUtf8(body) && (first === OPEN_OBJECT || first === OPEN_ARRAY));
      if (isMeant || !isRefusal(error)) throw error;
    }
  }
  // Text in another character set stays bytes, so that `datacontenttype` remains true of it.
  const isText =
    (type === undefined || TEXT_TYPE.test(type)) &&
    encodingNamed(charset ?? 'utf-8') === 'utf-8' &&
    isUtf8(body);
  // In a JSON string a byte can become six, which are held as text and twice as bytes.
  await claim((isText ? 18 : 2) * body.length);
  const text = bufferOf(body).toString(isText ? 'utf8' : 'base64');
  return [isText ? 'data' : 'data_base64', Buffer.from(JSON.stringify(text))];
}

/** A percent sign that starts no escape stays, since the JavaScript SDK does not encode it. */
function decoded(value: string): string | undefined {
  // The runtime reads a header as UTF-8. Latin-1, which Node sends, has lost its letters by now.
  if (value.includes('\ufffd')) return undefined;
  const unquoted = QUOTED.exec(value)?.[1]?.replace(/\\(.)/g, '$1') ?? value;
  try {
    return unquoted.replace(PERCENT_ENCODED, decodeURIComponent);
  } catch {
    return undefined;
  }
}

const invalid = (message: string): LakegateError =>
  new LakegateError('invalid_cloudevent', message);
