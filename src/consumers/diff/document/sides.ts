import { LakegateError } from '../../../base/errors/error.ts';
import { claim } from '../../../base/memory.ts';
import { decode } from '../../../formats/decode.ts';
import type { Extension } from '../../../formats/decoded.ts';
import { WORKER_DECODE_LIMITS } from '../../../formats/payload.ts';
import { digestOf } from '../../../lake/digest.ts';
import type { Lake } from '../../../lake/lake.ts';
import { refuseNewer } from '../../../lake/stored-format.ts';
import { formOf } from '../../records/form.ts';
import { isEmptied, withoutGaps } from '../../records/gaps.ts';
import { type Side, sideOf } from './compare.ts';
import { tooLarge, WORKER_DIFF_LIMITS } from './limits.ts';

const MAX_BYTES = WORKER_DIFF_LIMITS.bytes;
/** Read before any memory is claimed, so that most payloads take one request. */
const FIRST_BYTES = 2 ** 18;

export interface Pasted {
  readonly text: string;
  readonly contentType?: string | undefined;
}

/** The diff trusts its bytes to be canonical, so they must match the digest that they landed with. */
export async function storedSide(lake: Lake, path: string): Promise<Side> {
  const info = await lake.read(path, { length: FIRST_BYTES });
  if (info === undefined) throw new LakegateError('not_found', `No object has the path ${path}.`);
  const extension = /^raw\/.*\.(json|yaml|ndjson)$/.exec(path)?.[1] as Extension | undefined;
  const { digest } = info.metadata;
  if (!extension || !digest) {
    throw new LakegateError('not_comparable', `${path} is not a payload that landed in raw/.`);
  }
  refuseNewer(path, info.metadata.form);
  if (isEmptied(info)) throw new LakegateError('not_found', `${path} has been erased.`);
  if (info.size > MAX_BYTES) throw tooLarge(`${path} is over ${MAX_BYTES} bytes.`, MAX_BYTES);
  const form = await formOf(path);
  await claim(form.workingBytes(info.size));
  const blob = info.size > FIRST_BYTES ? await lake.read(path, { length: MAX_BYTES }) : info;
  const stored = blob?.bytes;
  const value = stored && form.jsonOf(stored);
  if (stored && value && digestOf(value) === digest) {
    const records = extension === 'ndjson' ? withoutGaps(value) : undefined;
    return { name: path, extension, stored: records ?? stored, value: records ?? value };
  }
  throw new LakegateError('not_comparable', `${path} has been changed since it landed.`);
}

/** An error says in `side` which of the two texts it is about. */
export async function pastedSide(name: string, pasted: Pasted): Promise<Side> {
  const body = Buffer.from(pasted.text);
  const limits = { ...WORKER_DECODE_LIMITS, maxOutputBytes: MAX_BYTES };
  try {
    // The text is Unicode by now, whatever character set it once had.
    const contentType = pasted.contentType?.replace(/;\s*charset=[^;]*/i, '');
    const findSchema = async (): Promise<undefined> => undefined;
    const context = { contentType, settings: {}, findSchema, limits };
    return sideOf(name, await decode(body, context));
  } catch (thrown) {
    if (!(thrown instanceof LakegateError)) throw thrown;
    const { code, message, line, column, details } = thrown;
    const facts = { line, column, details: { ...details, side: name } };
    throw new LakegateError(code, `In "${name}": ${message}`, facts);
  }
}
