import type { BlobInfo, Metadata } from './lake.ts';

const PREFIX = 'x-ms-meta-';

// Azure takes ASCII only, and HTTP trims spaces at either end of a header.
const NEEDS_ESCAPE = /[^ -$&-~]+|^ | $/g;
const ESCAPES = /(%[0-9A-F]{2})+/g;
const PLAIN = /^[!-$&-~]*$/;

export function encodeMetadataValue(value: string): string {
  return PLAIN.test(value) ? value : value.replace(NEEDS_ESCAPE, escapeRun);
}

/** Text that was cut short may end in half a character, on which `encodeURIComponent` throws. */
function escapeRun(run: string): string {
  return encodeURIComponent(run.replace(/\p{Cs}/gu, '\uFFFD'));
}

export function addMetadata(headers: Record<string, string>, metadata: Metadata = {}): void {
  for (const name in metadata) {
    headers[PREFIX + name] = encodeMetadataValue(metadata[name] as string);
  }
}

export function metadataIn(headers: Headers): Metadata {
  const entries = [...headers].filter(([name]) => name.startsWith(PREFIX));
  return decodeMetadata(entries.map(([name, value]) => [name.slice(PREFIX.length), value]));
}

export function decodeMetadata(entries: Iterable<readonly [string, string]>): Metadata {
  const metadata: Record<string, string> = {};
  for (const [name, value] of entries) {
    metadata[name.toLowerCase()] = value.includes('%')
      ? value.replace(ESCAPES, unescapeRun)
      : value;
  }
  return metadata;
}

/** Unlike `decodeURIComponent`, this takes a stray `%` in metadata that another tool wrote. */
function unescapeRun(run: string): string {
  return Buffer.from(run.replaceAll('%', ''), 'hex').toString();
}

/** The headers that were kept with a webhook. Another tool may have put anything under that name. */
export function headersOf({ headers }: Metadata): Record<string, string> | undefined {
  if (!headers?.startsWith('{')) return undefined;
  try {
    return JSON.parse(headers);
  } catch {
    return undefined;
  }
}

/** With a hierarchical namespace, the blob endpoint shows each directory as an empty blob. */
export function isFolder(info: BlobInfo): boolean {
  return info.metadata.hdi_isfolder === 'true';
}
