import { LakegateError } from '../base/errors/error.ts';

/** `{source}/{type}`. Only `streamOf` makes one, so it is always safe inside a path. */
export type Stream = string & { readonly checked: unique symbol };

// A source has no dot, so that the subject `{source}.{type}-value` names one stream only.
export const SOURCE = /^[A-Za-z0-9][\w-]{0,63}$/;
const TYPE = /^[A-Za-z0-9][\w.-]{0,127}(?<!\.)$/;

export function streamOf(source: string, type: string): Stream {
  if (!SOURCE.test(source)) {
    throw new LakegateError(
      'invalid_stream',
      'A source is 1 to 64 letters, digits, "_" or "-", and starts with a letter or digit.'
    );
  }
  if (!TYPE.test(type)) {
    throw new LakegateError(
      'invalid_stream',
      'A type is 1 to 128 letters, digits, "_", "-" or ".", starts with a letter or digit and does not end in a dot.'
    );
  }
  return `${source}/${type}` as Stream;
}

export function parseStream(name: string): Stream {
  const [source = '', type = '', ...rest] = name.split('/');
  if (rest.length > 0 || !name.includes('/')) {
    throw new LakegateError(
      'invalid_stream',
      'A stream is written source/type, as in shop/orders.'
    );
  }
  return streamOf(source, type);
}

export function isStream(name: string): name is Stream {
  const [source = '', type = '', ...rest] = name.split('/');
  return SOURCE.test(source) && TYPE.test(type) && rest.length === 0;
}

/** A stream, or `*` for a whole name or for its end: `shop/*`, `stripe/invoice.*`, `*`. */
export const STREAM_PATTERN = /^(\*|(\*|[\w-]+\*?)\/(\*|[\w.-]+\*?))$/;

export function matchesStream(pattern: string, stream: string): boolean {
  if (pattern === '*' || pattern === stream) return true;
  const names = stream.split('/');
  return pattern.split('/').every((part, index) => {
    const name = names[index] ?? '';
    return part.endsWith('*') ? name.startsWith(part.slice(0, -1)) : name === part;
  });
}

/** Whether some stream matches both patterns. */
export function overlap(one: string, other: string): boolean {
  const others = other.split('/');
  return one.split('/').every((part, index) => {
    const otherPart = others[index] ?? '*';
    return matchesStream(part, otherPart) || matchesStream(otherPart, part);
  });
}

/** What the paths of all the pattern's streams start with, inside a zone. */
export function literalPrefix(pattern: string): string {
  return pattern.includes('*') ? pattern.slice(0, pattern.indexOf('*')) : `${pattern}/`;
}
