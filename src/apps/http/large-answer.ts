import { within } from '../../base/time.ts';
import { MIB } from '../../base/units.ts';
import { piecesOf } from '../../lake/body-of.ts';
import type { Body } from '../../lake/lake.ts';
import { MAX_SILENCE_MS } from './body.ts';
import { DOWNLOAD_HEADERS } from './download.ts';

/** workerd copies what it is given, so it gets one piece at a time. */
const PIECE_BYTES = MIB / 2;

export interface LargeAnswer {
  readonly bytes: Body;
  readonly headers: Record<string, string>;
}

/** Ends when the bytes are no longer in use: the caller has read them, has stalled or has gone. */
export async function sendLarge(
  { bytes, headers }: LargeAnswer,
  respond: (response: Response) => void
): Promise<void> {
  const { readable, writable } = new FixedLengthStream(bytes.length);
  respond(new Response(readable, { headers: { ...headers, ...DOWNLOAD_HEADERS } }));
  const writer = writable.getWriter();
  try {
    for (const piece of piecesOf(bytes, PIECE_BYTES)) {
      await within(MAX_SILENCE_MS, writer.write(piece));
    }
    await writer.close();
  } catch (error) {
    await writer.abort(error);
  }
}
