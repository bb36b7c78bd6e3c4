import { CONFLICT, retryConflicts } from '../base/retry.ts';
import type { Lake, WriteOptions } from './lake.ts';
import { parseRecord } from './stored-format.ts';

const AS_JSON: WriteOptions = { contentType: 'application/json' };

const bytesOf = (value: unknown): Uint8Array => new TextEncoder().encode(JSON.stringify(value));

/** Reads one of Lakegate's own records under `system/`. Refuses a `format` above `newest`. */
export async function readJson<Value>(
  lake: Lake,
  path: string,
  newest = 1
): Promise<{ value: Value; etag: string } | undefined> {
  const blob = await lake.read(path);
  if (blob === undefined) return undefined;
  const json = new TextDecoder().decode(blob.bytes);
  return { value: parseRecord<Value>(path, json, newest), etag: blob.etag };
}

/** False when the path is taken. */
export async function createJson(lake: Lake, path: string, value: unknown): Promise<boolean> {
  return (await lake.create(path, bytesOf(value), AS_JSON)).created;
}

/** False when the record has changed since it was read with this ETag. */
export function replaceJson(
  lake: Lake,
  path: string,
  value: unknown,
  etag: string
): Promise<boolean> {
  return lake.replace(path, bytesOf(value), AS_JSON, etag);
}

/** Replaces the version that was read or, if none was, creates. False when another came first. */
export function writeJson(
  lake: Lake,
  path: string,
  value: unknown,
  etag: string | undefined
): Promise<boolean> {
  return etag === undefined ? createJson(lake, path, value) : replaceJson(lake, path, value, etag);
}

/**
 * Stores what `change` makes of a record, and returns the record as it then stands. `change` runs
 * again when another writer came first, and returns `undefined` to leave the record as it is.
 */
export function changeJson<Value>(
  lake: Lake,
  path: string,
  change: (stored: Value | undefined) => Value | undefined,
  newest = 1
): Promise<Value | undefined> {
  return retryConflicts(async () => {
    const stored = await readJson<Value>(lake, path, newest);
    const changed = change(stored?.value);
    if (changed === undefined) return stored?.value;
    return (await writeJson(lake, path, changed, stored?.etag)) ? changed : CONFLICT;
  });
}
