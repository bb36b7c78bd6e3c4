import { LakegateError } from '../../base/errors/error.ts';
import type { BlobInfo, Lake, Page } from '../../lake/lake.ts';
import { everyItem } from '../../lake/pages.ts';
import { DROP, STREAM_ZONES } from '../../lake/paths.ts';
import { literalPrefix, matchesStream } from '../../lake/stream.ts';

/** After so many storage requests, a page ends with the next objects that it finds. */
const REQUESTS_PER_PAGE = 12;

/**
 * The objects of some streams under a wider prefix. The lake's own cursor names the next blob, so
 * the lake is only ever asked for ranges that lie wholly inside those streams.
 */
export async function listStreams(
  lake: Lake,
  patterns: readonly string[],
  prefix: string,
  { cursor, limit }: { readonly cursor: string | undefined; readonly limit: number }
): Promise<Page<BlobInfo>> {
  const [last, lastMarker] = cursor === undefined ? [''] : parseCursor(cursor);
  const ranges = (await rangesOf(lake, patterns, prefix)).filter(
    (range) => range > last || (range === last && lastMarker !== undefined)
  );
  const items: BlobInfo[] = [];
  for (const [index, range] of ranges.entries()) {
    const marker = range === last ? lastMarker : undefined;
    const page = await lake.list(range, { cursor: marker, limit: limit - items.length });
    items.push(...page.items);
    // A cursor never names an empty range, whose source the key may know nothing of.
    const mayEnd = page.items.length > 0 && index < ranges.length - 1;
    const isFull = items.length >= limit || index >= REQUESTS_PER_PAGE;
    if (page.cursor !== undefined || (mayEnd && isFull)) {
      return { items, cursor: Buffer.from(`${range}\n${page.cursor ?? ''}`).toString('base64url') };
    }
  }
  return { items, cursor: undefined };
}

/** The range where the last page ended, and the lake's cursor if that range has more. */
function parseCursor(cursor: string): [range: string, marker?: string | undefined] {
  const [range = '', marker] = Buffer.from(cursor, 'base64url').toString().split('\n');
  if (marker !== undefined) return [range, marker || undefined];
  throw new LakegateError('invalid_request', 'cursor: This is not a cursor of this listing.');
}

/** Prefixes in ascending order, none inside another. */
async function rangesOf(
  lake: Lake,
  patterns: readonly string[],
  prefix: string
): Promise<string[]> {
  const narrowed = (range: string): string[] => {
    if (range.startsWith(prefix)) return [range];
    return prefix.startsWith(range) ? [prefix] : [];
  };
  const zones = STREAM_ZONES.filter((zone) => narrowed(`${zone}/`).length > 0);
  const found = await Promise.all(zones.map((zone) => rangesIn(lake, zone, patterns)));
  const ranges: string[] = [];
  for (const range of found.flat().flatMap(narrowed).sort()) {
    const outer = ranges.at(-1);
    if (outer === undefined || !range.startsWith(outer)) ranges.push(range);
  }
  return ranges;
}

async function rangesIn(lake: Lake, zone: string, patterns: readonly string[]): Promise<string[]> {
  // One type of many sources has no prefix in common, so it takes a range in each source.
  const isScattered = (pattern: string): boolean => /\*\/[^*]/.test(pattern);
  const whole = patterns.filter((pattern) => !isScattered(pattern));
  const scattered = patterns.filter(isScattered).map((pattern) => pattern.split('/'));
  if (scattered.length > 0) {
    for await (const folder of everyItem((cursor) => lake.folders(`${zone}/`, { cursor }))) {
      if (folder === DROP) continue;
      const source = folder.split('/')[1] as string;
      for (const [sources = '', types] of scattered) {
        if (!source.includes('*') && matchesStream(sources, source))
          whole.push(`${source}/${types}`);
      }
    }
  }
  return whole.map((pattern) => `${zone}/${literalPrefix(pattern)}`);
}
