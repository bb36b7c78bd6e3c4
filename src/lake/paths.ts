import { LakegateError } from '../base/errors/error.ts';
import { sha256 } from './digest.ts';
import type { Stream } from './stream.ts';

export const MAX_ID_BYTES = 1024;

// Leaves room for a suffix within the 255 bytes that file systems allow, should the lake be copied.
const MAX_NAME_LENGTH = 180;
const KEPT_OF_LONG_NAME = 100;

// Spark and Hive skip files whose name starts with `_` or `.`, so those are escaped in front.
const NEEDS_ESCAPE = /^[._]|[^\w.-]/gu;

/**
 * The file name for an id. Other bytes than letters, digits and `_.-` become `~XX`, which reads the
 * same in a URL, a shell, Hadoop and ADLS. `~` is escaped too, so `~~` is free to mark a hash.
 */
export function nameOf(id: string): string {
  const name = id.replace(NEEDS_ESCAPE, (character) =>
    Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '~$&')
  );
  if (name.length <= MAX_NAME_LENGTH) return name;
  return `${name.slice(0, KEPT_OF_LONG_NAME)}~~${sha256(id)}`;
}

export function checkId(id: string): string {
  if (id === '' || Buffer.byteLength(id) > MAX_ID_BYTES) {
    throw new LakegateError('invalid_id', `An id is 1 to ${MAX_ID_BYTES} bytes of UTF-8.`);
  }
  // Bytes that did not decode arrive as U+FFFD, so two different ids would look alike.
  if (/[\p{Cc}\p{Cs}\uFFFD]/u.test(id)) {
    throw new LakegateError(
      'invalid_id',
      'An id is UTF-8 text with no control characters. If your client sends headers as Latin-1, percent-encode the id in ?id= instead.'
    );
  }
  return id;
}

export function rawPath(stream: Stream, id: string, extension: string): string {
  return `raw/${stream}/${nameOf(id)}.${extension}`;
}

export const originalsFolder = (stream: Stream): string => `landing/${stream}/originals/`;

const LEGAL_PATH = /^(?:[^\p{Cc}\p{Cs}\\/]+(?<!\.)(?:\/(?!$)|$)){1,61}$/u;

/** Refuses what ADLS would refuse, and what a URL would resolve to another blob. */
export function checkPath(path: string): string {
  if (path.length <= 1024 && LEGAL_PATH.test(path)) return path;
  throw new LakegateError(
    'invalid_path',
    'A path has at most 1,024 characters and 61 segments, no control character or backslash, and no segment that is empty or ends in a dot.'
  );
}

export function pathConflict(): LakegateError {
  return new LakegateError(
    'invalid_path',
    'In this lake, a file and a folder cannot share a path.'
  );
}

export function blobAddress(container: string, path: string): string {
  return `${container}/${checkPath(path).replace(/[^\w./~-]+/g, encodeURIComponent)}`;
}

/** No source starts with `_`. One tree for all streams costs the sweep one listing. */
export const DROP = 'landing/_drop/';

/** `curated` holds a stream's rows from release 0.1.0 until they have moved into its table. */
export const STREAM_ZONES = ['raw', 'landing', 'quarantine', 'tables', 'curated'];

/**
 * The narrowest stream pattern that covers every path with this prefix. Undefined when the prefix
 * reaches outside the zones that are divided by stream.
 */
export function streamsUnder(prefix: string): string | undefined {
  const zoned = prefix.startsWith(DROP) ? `landing/${prefix.slice(DROP.length)}` : prefix;
  const [zone = '', source, type, ...rest] = zoned.split('/');
  if (!STREAM_ZONES.includes(zone) || source === undefined) return undefined;
  if (type === undefined) return `${source}*/*`;
  return rest.length > 0 ? `${source}/${type}` : `${source}/${type}*`;
}
