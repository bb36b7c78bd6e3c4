import type { Metadata } from '../../lake/lake.ts';
import { parseStream, type Stream } from '../../lake/stream.ts';
import { redactorOf, unsealed } from '../../pipeline/redaction/index.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import type { SealedValue } from './record.ts';
import type { RunStep } from './steps/step.ts';

export function sealValue(runtime: Runtime, stream: Stream, value: unknown): SealedValue {
  const seal = redactorOf(runtime, stream)?.seal;
  if (seal === undefined) return { value };
  const sealed = seal.close(Buffer.from(JSON.stringify(value)));
  return { bytes: Buffer.from(sealed).toString('base64'), metadata: seal.metadata };
}

export function openValue<Value>(
  runtime: Runtime,
  stored: SealedValue | undefined
): Value | undefined {
  if (stored === undefined || 'value' in stored) return stored?.value as Value | undefined;
  const plain = unsealed(runtime, { ...stored, bytes: Buffer.from(stored.bytes, 'base64') });
  return JSON.parse(new TextDecoder().decode(plain));
}

/** Writes a blob that holds or tells of the source's data, sealed likewise. */
export async function writeSealed(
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

export async function readSealed(
  { runtime }: RunStep,
  path: string
): Promise<{ bytes: Uint8Array; metadata: Metadata } | undefined> {
  const blob = await runtime.lake.read(path);
  return blob && { bytes: unsealed(runtime, blob), metadata: blob.metadata };
}
