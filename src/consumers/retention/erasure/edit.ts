// What an erasure by person, or a late redaction, makes of each stored record.

import { settingsOf } from '../../../operations/config/stream-settings.ts';
import type { Pipeline } from '../../../pipeline/submission.ts';
import type { Erasure } from '../shapes.ts';
import { PersonEdit, type RecordForm } from './person.ts';
import type { Named } from './record.ts';
import { RedactionEdit } from './redaction.ts';
import { readWork, sealsFor } from './work.ts';

export type { RecordForm };

export interface Edit {
  /**
   * Undefined keeps the record, 'remove' drops it, and bytes replace it. Both are canonical JSON on
   * one line. It must keep what it has given itself, or no look would ever find nothing.
   */
  record(json: Uint8Array, form: RecordForm): Uint8Array | 'remove' | undefined;
  /** For bytes that cannot be read as records, once they are unsealed and inflated. */
  mayBeIn(bytes: Uint8Array): boolean;
  /** Set if `mayBeIn` can take someone else's text for a subject's. Only what this finds may go. */
  isSurelyIn?(bytes: Uint8Array): boolean;
  /** The keys that it has met, of which the other versions must go too. */
  readonly newKeys?: ReadonlySet<string>;
  /** Set when no record changes but those of these keys, and lists of records. */
  readonly onlyKeys?: readonly string[] | undefined;
  /** Whether all that is kept under this key goes. */
  removesKey?(key: string): boolean;
}

const NO_CHANGE: Edit = { record: () => undefined, mayBeIn: () => false };

export async function editOf(
  pipeline: Pipeline,
  record: Named & Pick<Erasure, 'redacts' | 'cleans' | 'fields' | 'requested'>
): Promise<Edit> {
  const { stream } = record;
  if (record.redacts) return new RedactionEdit(pipeline, record);
  if (record.cleans) return (await pipeline.suppressions?.of(pipeline, stream)) ?? NO_CHANGE;
  const secrets = sealsFor(pipeline, stream).map(({ name }) => pipeline.secret(name));
  const work = await readWork(pipeline, record);
  return new PersonEdit(work, settingsOf(pipeline.config, stream), secrets);
}
