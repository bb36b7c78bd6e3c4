import { codingOfFile, codingsOf, compressionOf } from './compression/layers.ts';
import { refuseByFirstEntry } from './compression/zip.ts';
import { refuseUnreadable } from './unreadable.ts';

/** Throws only what a batch is sure to fail with, whatever follows and whatever the settings are. */
export function refuseByFirstBytes(head: Uint8Array, name: string, contentEncoding?: string): void {
  // Brotli and bare Deflate may start with any bytes.
  const codings = codingsOf(contentEncoding ?? codingOfFile(name, head));
  if (codings.includes('br') || codings.includes('deflate')) return;
  if (compressionOf(head) === 'zip') refuseByFirstEntry(head);
  refuseUnreadable(head);
}
