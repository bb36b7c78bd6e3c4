import { LakegateError } from '../../base/errors/error.ts';
import { canonicalizeRecord } from '../../canonical/index.ts';
import { eachChild, endOfValue, kindAt, textOf } from '../../canonical/walk.ts';

/** As `keyReader` writes it. Several fields come as a JSON array, in any spelling. */
export function keyText(key: string, fields: readonly string[]): string {
  if (fields.length === 1) return key;
  const texts: string[] = [];
  try {
    const json = canonicalizeRecord(key);
    if (kindAt(json) === 'array') {
      eachChild(json, 0, (start) => {
        const end = endOfValue(json, start);
        texts.push(textOf(json.subarray(start, end)));
        return end;
      });
    }
  } catch (thrown) {
    if (!(thrown instanceof LakegateError)) throw thrown;
  }
  if (texts.length === fields.length) return JSON.stringify(texts);
  throw new LakegateError('invalid_request', `key: Give a JSON array of ${fields.join(', ')}.`);
}
