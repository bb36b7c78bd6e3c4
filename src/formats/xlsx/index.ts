import { withScratch } from '../../base/memory.ts';
import { MIB } from '../../base/units.ts';
import { rangesOf } from '../content/source.ts';
import { type Payload, payloadTooLarge } from '../payload.ts';
import { lookupsOf, SheetSource } from './source.ts';
import { openSheet } from './workbook.ts';
import { tooLarge } from './xml.ts';

/** More would take most of the CPU time that a request has. */
const MAX_XML_BYTES = 256 * MIB;
/** The parser, the inflaters and a row. */
const WORKING_BYTES = 2 * MIB;

/** Puts the text of a sheet in the place of a workbook that is held whole. */
export async function convertToText(payload: Payload, sheetName?: string): Promise<void> {
  const { bytes, limits } = payload;
  const pieces: Uint8Array[] = [];
  let size = 0;
  await withScratch(async () => {
    const file = rangesOf(bytes);
    const start = await openSheet(file, sheetName);
    if (!limits.isOutsideWorker && start.sheet.entry.size > MAX_XML_BYTES) {
      throw tooLarge('a sheet that is too large for a request, though not for /files');
    }
    const source = new SheetSource(file, start, await lookupsOf(file, start));
    for (let piece = await source.next(); piece; piece = await source.next()) {
      size += piece.length;
      if (size > limits.maxBytes)
        throw payloadTooLarge(`${limits.maxBytes} bytes of text`, limits.maxBytes);
      await payload.reserve(bytes.length + WORKING_BYTES + size);
      pieces.push(piece);
    }
  });
  await payload.reserve(bytes.length + 2 * size);
  payload.bytes = Buffer.concat(pieces, size);
}
