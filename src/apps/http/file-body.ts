import { LakegateError } from '../../base/errors/error.ts';
import { codingsOf } from '../../formats/compression/layers.ts';
import { refuseByFirstBytes } from '../../formats/first-bytes.ts';
import { GIB } from '../../operations/config/settings/uploads.ts';
import { fileTooLarge } from '../../sources/uploads/limits.ts';
import { chunksOf } from './body.ts';

/** What one request can hash and store well inside its CPU time. */
const MAX_PUT_BYTES = GIB;
/** Holds any signature, and the directory of a small .xls file. */
const HEAD_BYTES = 16 * 1024;

export interface FileBody {
  readonly size: number | undefined;
  readonly contentType: string | undefined;
  /** The file is stored as it comes, and its batch takes the coding off. */
  readonly contentEncoding: string | undefined;
  readonly chunks: AsyncIterable<Uint8Array>;
  /** Once all is read, throws if the first bytes show that the file's batch will fail. */
  refuseIfUnreadable(name: string, batch: string): void;
}

/** The file that is a request's body. Reads nothing yet. */
export function fileIn({ headers, body }: Request): FileBody {
  const contentType = headers.get('content-type') ?? undefined;
  if (/^multipart\//i.test(contentType ?? '')) {
    const message = 'Send the file itself as the body, not a form: curl -T FILE, not curl -F.';
    throw new LakegateError('not_a_file', message);
  }
  const contentEncoding = codingsOf(headers.get('content-encoding') ?? '').join() || undefined;
  const declared = headers.get('content-length');
  const size = declared === null ? undefined : Number(declared);
  checkSize(size ?? 0);
  const head: Uint8Array[] = [];
  const refuseIfUnreadable = (name: string, batch: string): void => {
    try {
      refuseByFirstBytes(Buffer.concat(head), name, contentEncoding);
    } catch (error) {
      if (!(error instanceof LakegateError)) throw error;
      throw new LakegateError(error.code, error.message, { details: { batch } });
    }
  };
  return { size, contentType, contentEncoding, chunks: chunksIn(body, head), refuseIfUnreadable };
}

async function* chunksIn(body: Request['body'], head: Uint8Array[]): AsyncGenerator<Uint8Array> {
  if (body === null) return;
  let size = 0;
  try {
    for await (const chunk of chunksOf(body)) {
      if (size < HEAD_BYTES) head.push(new Uint8Array(chunk.subarray(0, HEAD_BYTES - size)));
      size += chunk.length;
      checkSize(size);
      yield chunk;
    }
  } catch (error) {
    if (error instanceof LakegateError) throw error;
    throw new LakegateError('incomplete_body', 'The file broke off before its end. Send it again.');
  }
}

function checkSize(size: number): void {
  if (size > MAX_PUT_BYTES) throw fileTooLarge(MAX_PUT_BYTES, 'Use POST /uploads for this one.');
}
