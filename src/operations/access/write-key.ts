import { LakegateError } from '../../base/errors/error.ts';
import { matchesStream, SOURCE } from '../../lake/stream.ts';
import type { Caller } from './caller.ts';

// Segment's API has no stream in its URLs. Its "write key" names the source, and a call the type.

export const SEGMENT_TYPES = ['track', 'identify', 'page', 'screen', 'group', 'alias'] as const;
export type SegmentType = (typeof SEGMENT_TYPES)[number];

/** The one source that all these patterns name, if they take one of Segment's calls at least. */
export function segmentSourceOf(patterns: readonly string[]): string | undefined {
  const source = patterns[0]?.split('/')[0] ?? '';
  const isOne = SOURCE.test(source) && patterns.every((each) => each.startsWith(`${source}/`));
  const takes = (type: string): boolean =>
    patterns.some((each) => matchesStream(each, `${source}/${type}`));
  return isOne && SEGMENT_TYPES.some(takes) ? source : undefined;
}

/**
 * A publishable key works only from its own origins. Any other key works from no page but those
 * that `cors.origins` lets call the gateway.
 */
export function requireOrigin(
  { grant }: Caller,
  origin: string | null,
  corsOrigins: readonly string[] = []
): void {
  const allowed = grant?.origins ?? corsOrigins;
  if (allowed.includes('*') || (origin === null ? !grant?.origins : allowed.includes(origin)))
    return;
  throw new LakegateError(
    'origin_not_allowed',
    grant?.origins
      ? 'This key is publishable, and works only from pages of its own origins.'
      : 'This key is secret, and this origin is not in cors.origins. Give a page a key with origins.'
  );
}
