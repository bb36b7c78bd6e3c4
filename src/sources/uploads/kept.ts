import type { WriteOptions } from '../../lake/lake.ts';
import type { Seal } from '../../pipeline/redaction/index.ts';
import type { Delivery } from '../batches/intake.ts';

interface Content {
  /** As sent. A sealed blob is a little longer. */
  readonly size: number;
  readonly contentType?: string | undefined;
  readonly contentEncoding?: string | undefined;
  readonly digest?: string | undefined;
}

/** How a file is stored in `files/`, whichever way it came. */
export function keptOptions(
  { id, name, sender }: Delivery,
  { size, contentType, contentEncoding, digest }: Content,
  seal: Seal | undefined
): Required<WriteOptions> {
  const metadata = {
    batch: id,
    name: [...name].slice(-255).join(''),
    key: sender,
    size: String(size),
    ...(contentType && { content_type: contentType.slice(0, 256) }),
    ...(contentEncoding && { content_encoding: contentEncoding.slice(0, 256) }),
    ...(digest && { digest }),
    ...seal?.metadata,
  };
  return { contentType: 'application/octet-stream', metadata };
}
