import { Binary } from 'lucide-preact';
import type { VNode } from 'preact';
import { request } from '../api/client.ts';
import { Empty } from '../ui/states.tsx';
import { size } from '../ui/values.tsx';

/** More than any payload, and any part of a batch. */
export const MAX_SHOWN_BYTES = 64 * 2 ** 20;

/** The text of a stored object, unpacked if it is gzip. Null for what is not text, or too large. */
export async function readText(route: string, signal: AbortSignal): Promise<string | null> {
  let blob = await bounded((await request(route, { signal })).body);
  const head = new Uint8Array((await blob?.slice(0, 2).arrayBuffer()) ?? []);
  if (blob && head[0] === 0x1f && head[1] === 0x8b) {
    blob = await bounded(blob.stream().pipeThrough(new DecompressionStream('gzip'))).catch(
      () => null
    );
  }
  const text = (await blob?.text()) ?? null;
  return text?.slice(0, 4096).includes('\0') ? null : text;
}

async function bounded(
  stream: ReadableStream<Uint8Array<ArrayBuffer>> | null
): Promise<Blob | null> {
  const chunks = [];
  const reader = stream?.getReader();
  for (let size = 0; size <= MAX_SHOWN_BYTES; ) {
    const chunk = (await reader?.read())?.value;
    if (chunk === undefined) return new Blob(chunks);
    chunks.push(chunk);
    size += chunk.length;
  }
  await reader?.cancel();
  return null;
}

export function NotText(): VNode {
  return (
    <Empty icon={Binary} title="This cannot be shown as text">
      It is binary, or larger than {size(MAX_SHOWN_BYTES)}. Download it to look inside.
    </Empty>
  );
}
