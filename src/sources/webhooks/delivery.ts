import { unlessRefused } from '../../base/errors/error.ts';
import { encodeMetadataValue } from '../../lake/metadata.ts';
import { checkId } from '../../lake/paths.ts';
import { streamOf } from '../../lake/stream.ts';
import { streamTypeOf } from '../../lake/stream-type.ts';
import { hasSensitiveFields } from '../../pipeline/redaction/index.ts';
import type { Pipeline } from '../../pipeline/submission.ts';
import type { Content } from './content.ts';
import { headerAt, type Scheme } from './scheme.ts';

/** As it is stored, with its escapes. */
const MAX_HEADER_BYTES = 100;

/** A webhook whose signature holds. The id and type are filled in once they are known and legal. */
export interface Delivery {
  readonly source: string;
  readonly received: Date;
  readonly contentType: string | undefined;
  readonly contentEncoding: string | undefined;
  readonly body: Uint8Array;
  /** Those that the source keeps, if any came. */
  readonly headers?: Readonly<Record<string, string>> | undefined;
  id: string | undefined;
  /** As in a submission: the id once it is known to be safe to log, or else its keyed hash. */
  storedId?: string | undefined;
  type: string | undefined;
}

export function deliveryOf(
  origin: Pick<Delivery, 'source' | 'received'>,
  scheme: Scheme,
  headers: Headers,
  content: Content
): Delivery {
  const isRandom = 'made' in scheme.id && scheme.id.made === 'none';
  return {
    ...origin,
    ...content,
    contentEncoding: headers.get('content-encoding') ?? undefined,
    headers: keptHeaders(scheme, headers),
    id: isRandom ? crypto.randomUUID() : usableId(headerAt(headers, scheme.id)),
    type: usableType(scheme, headerAt(headers, scheme.type)),
  };
}

function keptHeaders(scheme: Scheme, headers: Headers): Delivery['headers'] {
  const kept = Object.entries(scheme.headers ?? {}).flatMap(([name, header]) => {
    let value = headerAt(headers, { header })?.slice(0, MAX_HEADER_BYTES);
    while (value && encodeMetadataValue(JSON.stringify(value)).length > MAX_HEADER_BYTES + 2) {
      value = value.slice(0, -1);
    }
    return value ? [[name, value]] : [];
  });
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

export function usableId(text: string | undefined): string | undefined {
  return text === undefined ? undefined : unlessRefused(() => checkId(text));
}

/** Nothing, while the id may yet prove to be sensitive. */
export function loggedId(
  pipeline: Pipeline,
  { source, type, id, storedId }: Delivery
): string | undefined {
  const isSafe = type !== undefined && !hasSensitiveFields(pipeline, streamOf(source, type));
  return storedId ?? (isSafe ? id : undefined);
}

export function usableType({ preset }: Scheme, event: string | undefined): string | undefined {
  return event ? streamTypeOf(event, preset === 'shopify' ? '/' : '.') : undefined;
}
