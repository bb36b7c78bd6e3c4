import type { BlobInfo } from '../../lake/lake.ts';
import { FRAME_BYTES, SEALED_FRAME_BYTES, Seal, type Secrets, unsealedSize } from './seal.ts';

/** A blob of any size as it was sent. A wrong secret fails here, before the first byte goes out. */
export async function unsealedStream(
  secrets: Secrets,
  { metadata, size, body }: BlobInfo & { readonly body: ReadableStream<Uint8Array> }
): Promise<ReadableStream<Uint8Array>> {
  const seal = Seal.on(secrets, metadata);
  if (seal === undefined) return body;
  const reader = body.getReader({ mode: 'byob' });
  let offset = 0;
  const nextFrame = async (): Promise<Uint8Array | undefined> => {
    const frame = new Uint8Array(SEALED_FRAME_BYTES);
    const { value } = await reader.readAtLeast(frame.length, frame);
    if (!value?.length) return undefined;
    offset += FRAME_BYTES;
    return seal.open(value, offset - FRAME_BYTES);
  };
  let frame = await nextFrame();
  return new ReadableStream({
    expectedLength: unsealedSize(size),
    async pull(controller): Promise<void> {
      if (frame === undefined) return controller.close();
      controller.enqueue(frame);
      frame = await nextFrame();
    },
    cancel: (reason) => reader.cancel(reason),
  });
}
