import type { LakegateError } from '../../../base/errors/error.ts';
import type { Background } from '../../../base/invocation.ts';
import { MIB } from '../../../base/units.ts';
import { sha256 } from '../../../lake/digest.ts';
import { BLOCK_LIFE_MS } from '../../../lake/lake.ts';
import { matchesStream, type Stream } from '../../../lake/stream.ts';
import type { StreamSettings } from '../../../operations/config/schema.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import type { Seal } from '../../../pipeline/redaction/index.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import type { Batch } from '../batch.ts';
import { failureOf } from '../batch.ts';
import type { LoggedBatch, Reading } from '../record.ts';

export interface Step {
  readonly runtime: Runtime;
  readonly batch: LoggedBatch & Required<Pick<Batch, 'file'>> & { readonly received: string };
  readonly background: Background;
}

/** What a step makes of its batch. */
export type Change = Partial<LoggedBatch>;

/** Steps grow with what each must inflate again, which keeps that a small share of the work. */
export const stepScale = ({ repeated = 0 }: Reading): number =>
  Math.min(1 + Math.floor(repeated / (64 * MIB)), 8);

export const hasLapsed = ({ began }: { readonly began: string }, now: Date): boolean =>
  now.getTime() - Date.parse(began) > BLOCK_LIFE_MS;

export function readingSettings(runtime: Runtime, stream: Stream): StreamSettings {
  const { format, charset, csv, xlsx, xml, contract, mapping, key, maxRejected, maxContentBytes } =
    settingsOf(runtime.config, stream);
  return { format, charset, csv, xlsx, xml, contract, mapping, key, maxRejected, maxContentBytes };
}

/** Real files pack up to about 100 to 1. A file made to exhaust its reader packs 1,000 to 1. */
export function maxContentBytesOf({ maxContentBytes }: StreamSettings, fileSize: number): number {
  return maxContentBytes ?? Math.min(Math.max(250 * fileSize, 256 * MIB), 16 * 1024 * MIB);
}

export function sensitiveFieldsOf({ config }: Runtime, stream: Stream): string {
  const applying = Object.entries(config.streams).filter(
    ([pattern, { sensitive }]) => sensitive && matchesStream(pattern, stream)
  );
  const fields = applying.map(([pattern, { sensitive }]) => [pattern, sensitive]);
  // What a mapping takes them from is sensitive too.
  const mapped = fields.length > 0 && settingsOf(config, stream).mapping?.fields;
  const asXml = fields.length > 0 && settingsOf(config, stream).xml ? ['xml'] : [];
  return sha256(JSON.stringify([fields, mapped, ...asXml]));
}

export function failed(runtime: Runtime, error: LakegateError): Change {
  const finished = runtime.now().toISOString();
  return { state: 'failed', finished, error: failureOf(error), progress: undefined };
}

/** A checkpoint holds some of the file as it was sent, so a stream with sensitive fields seals it. */
export function sealCheckpoint<Checkpoint extends object>(
  checkpoint: Checkpoint,
  seal?: Seal
): Checkpoint | string {
  if (seal === undefined) return checkpoint;
  return Buffer.from(seal.close(Buffer.from(JSON.stringify(checkpoint)))).toString('base64');
}

export function openCheckpoint<Checkpoint extends object>(
  checkpoint: Checkpoint | string,
  seal?: Seal
): Checkpoint {
  if (typeof checkpoint !== 'string') return checkpoint;
  return JSON.parse(new TextDecoder().decode(seal?.open(Buffer.from(checkpoint, 'base64'))));
}
