import type { Body } from './lake.ts';

const PIECE_BYTES = 1024 * 1024;

/** workerd copies a buffer that it is given as a body, so a large one goes out piece by piece. */
export function* piecesOf(body: Body, size = PIECE_BYTES): Generator<Uint8Array> {
  if ('pieces' in body) return yield* body.pieces();
  for (let offset = 0; offset < body.length; offset += size) {
    yield body.subarray(offset, offset + size);
  }
}

export function bodyOf(
  body: Body,
  onSent?: (count: number) => void
): Uint8Array | ReadableStream<Uint8Array> {
  if (!('pieces' in body) && body.length <= PIECE_BYTES) return body;
  const pieces = piecesOf(body);
  let offset = 0;
  return new ReadableStream({
    // Becomes the Content-Length, which Azure requires.
    expectedLength: body.length,
    pull(controller) {
      onSent?.(offset);
      const piece = pieces.next().value as Uint8Array;
      offset += piece.length;
      controller.enqueue(piece);
      if (offset >= body.length) controller.close();
    },
  });
}
