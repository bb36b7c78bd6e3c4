import type { Metadata } from '../../lake/lake.ts';
import { parseStream, type Stream } from '../../lake/stream.ts';
import { redactorOf, unsealed } from '../../pipeline/redaction/index.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import type { RunStep } from './steps/step.ts';

/** A value that came from the source, such as a cursor. Sealed if the stream has sensitive fields. */
export type Stowed =
  { readonly value: unknown } | { readonly bytes: string; readonly metadata: Metadata };

export function stow(runtime: Runtime, stream: Stream, value: unknown): Stowed {
  const seal = redactorOf(runtime, stream)?.seal;
  if (seal === undefined) return { value };
  const sealed = seal.close(Buffer.from(JSON.stringify(value)));
  return { bytes: Buffer.from(sealed).toString('base64'), metadata: seal.metadata };
}

export function unstow<Value>(runtime: Runtime, stowed: Stowed | undefined): Value | undefined {
  if (stowed === undefined || 'value' in stowed) return stowed?.value as Value | undefined;
  const plain = unsealed(runtime, { ...stowed, bytes: Buffer.from(stowed.bytes, 'base64') });
  return JSON.parse(new TextDecoder().decode(plain));
}

/** Writes a blob that holds or tells of the source's data, sealed likewise. */
export async function storeStowed(
  { runtime, run }: RunStep,
  path: string,
  bytes: Uint8Array,
  metadata: Metadata = {}
): Promise<void> {
  const seal = redactorOf(runtime, parseStream(run.stream))?.seal;
  await runtime.lake.create(path, seal?.close(bytes) ?? bytes, {
    contentType: 'application/octet-stream',
    metadata: { ...metadata, ...seal?.metadata },
  });
}

export async function readStowed(
  { runtime }: RunStep,
  path: string
): Promise<{ bytes: Uint8Array; metadata: Metadata } | undefined> {
  const blob = await runtime.lake.read(path);
  return blob && { bytes: unsealed(runtime, blob), metadata: blob.metadata };
}
