import { eachChild, endOfValue, kindAt, valueAt } from '../../../canonical/walk.ts';

const decoder = new TextDecoder();

/** The text of a string or a number, unless it is empty or, in a flawed record, invalid. */
export function scalarAt(json: Uint8Array, pointer: string): string | undefined {
  const value = valueAt(json, pointer);
  if (value === undefined || !['string', 'number'].includes(kindAt(value))) return undefined;
  const source = decoder.decode(value);
  try {
    const parsed = JSON.parse(source);
    const text = typeof parsed === 'string' ? parsed : source;
    return text === '' || /\p{Surrogate}/u.test(text) ? undefined : text;
  } catch {
    return undefined;
  }
}

export function itemsOf(array: Uint8Array): Uint8Array[] {
  const items: Uint8Array[] = [];
  eachChild(array, 0, (start) => {
    const end = endOfValue(array, start);
    items.push(array.subarray(start, end));
    return end;
  });
  return items;
}

/** In canonical JSON, a line feed and the spaces after it are only ever layout. */
export function ndjsonOf(records: readonly Uint8Array[]): Uint8Array {
  const lines = new Uint8Array(records.reduce((size, { length }) => size + length + 1, 0));
  let length = 0;
  for (const record of records) {
    let isLayout = false;
    for (let at = 0; at < record.length; at++) {
      const byte = record[at] as number;
      isLayout = byte === 0x0a || (isLayout && byte === 0x20);
      if (!isLayout) lines[length++] = byte;
    }
    lines[length++] = 0x0a;
  }
  return lines.subarray(0, length);
}
