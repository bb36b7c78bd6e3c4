import { rangesOf } from '../../src/formats/content/source.ts';
import { type FileContext, firstCheckpoint } from '../../src/formats/records/open.ts';
import { RecordReader } from '../../src/formats/records/reader.ts';

/** Reads a file as a batch does that is stopped after every window. */
export async function readResuming(bytes: Uint8Array, context: FileContext = { settings: {} }) {
  const file = rangesOf(bytes);
  const options = { maxBytes: Infinity, findSchema: async () => undefined };
  let saved = JSON.stringify(await firstCheckpoint(file, context));
  const seen = { text: '', windows: 0, largestCheckpoint: 0 };
  for (;;) {
    const reader = new RecordReader(file, JSON.parse(saved), options);
    let window = await reader.next();
    while (!window?.consumed && !reader.hasEnded) window = await reader.next();
    if (window) seen.text += Buffer.from(window.records).toString();
    saved = JSON.stringify(reader.checkpoint);
    seen.windows++;
    seen.largestCheckpoint = Math.max(seen.largestCheckpoint, saved.length);
    reader.close();
    if (reader.hasEnded) return seen;
  }
}
