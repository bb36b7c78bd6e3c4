import { MIB } from '../../../base/units.ts';
import type { Checkpoint } from '../../../formats/records/reader.ts';
import { sha256 } from '../../../lake/digest.ts';
import { BLOCK_LIFE_MS } from '../../../lake/lake.ts';
import { matchesStream, type Stream } from '../../../lake/stream.ts';
import type { StreamSettings } from '../../../operations/config/schema.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import type { Background } from '../../../pipeline/submission.ts';
import type { Batch } from '../batch.ts';
import type { Outcome } from '../corrections/outcome.ts';
import type { LoggedBatch } from '../log.ts';
import type { Part } from '../manifest.ts';

/** A part that is uploaded as a block of its blob, where no reader sees it until it is committed. */
export type StagedPart = Part & { readonly block: string };

export interface Reading {
  readonly phase: 'read';
  readonly etag: string;
  readonly began: string;
  /** As they were at the first step. */
  readonly settings: StreamSettings;
  /** Tells whether the sensitive fields are still the same. */
  readonly sensitive: string;
  /** Sealed, and then in base64, for a stream with sensitive fields. */
  readonly checkpoint: Checkpoint | string;
  /** Set when the decompressor has no state to save: how much the next step must inflate again. */
  readonly repeated?: number | undefined;
  readonly parts: readonly StagedPart[];
}

export interface Settling {
  readonly phase: 'settle';
  readonly began: string;
  /** Unset when the file was not read, because it is known. */
  readonly parts?: readonly StagedPart[];
}

export interface Publishing {
  readonly phase: 'publish';
  readonly outcome: Outcome;
  /** Those that are yet to be committed come from `committed` on. */
  readonly parts: readonly StagedPart[];
  readonly committed: number;
}

/** What the next step of an open batch has to do. With none, it opens the file. */
export type Work = Reading | Settling | Publishing;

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

export const hasLapsed = ({ began }: Reading | Settling, now: Date): boolean =>
  now.getTime() - Date.parse(began) > BLOCK_LIFE_MS;

export function readingSettings(runtime: Runtime, stream: Stream): StreamSettings {
  const { format, charset, csv, contract, mapping, key, maxRejected, maxContentBytes } = settingsOf(
    runtime.config,
    stream
  );
  return { format, charset, csv, contract, mapping, key, maxRejected, maxContentBytes };
}

export function sensitiveFieldsOf({ config }: Runtime, stream: Stream): string {
  const applying = Object.entries(config.streams).filter(
    ([pattern, { sensitive }]) => sensitive && matchesStream(pattern, stream)
  );
  const fields = applying.map(([pattern, { sensitive }]) => [pattern, sensitive]);
  // What a mapping takes them from is sensitive too.
  const mapped = fields.length > 0 && settingsOf(config, stream).mapping?.fields;
  return sha256(JSON.stringify([fields, mapped]));
}
