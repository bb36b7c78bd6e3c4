import type { SchemaType } from '../../../formats/schema-text.ts';
import type { CompatibilityPolicy } from '../../language.ts';

// These types are stored in the lake. Every later release has to read them.

export const LEVELS = [
  'NONE',
  'BACKWARD',
  'BACKWARD_TRANSITIVE',
  'FORWARD',
  'FORWARD_TRANSITIVE',
  'FULL',
  'FULL_TRANSITIVE',
] as const;
export type Level = (typeof LEVELS)[number];

export const MODES = ['READWRITE', 'READONLY', 'READONLY_OVERRIDE', 'IMPORT'] as const;
export type Mode = (typeof MODES)[number];

export interface Config {
  readonly compatibility?: Level;
  readonly compatibilityPolicy?: CompatibilityPolicy;
  readonly normalize?: boolean;
}

export interface Reference {
  readonly name: string;
  readonly subject: string;
  readonly version: number;
}

/** All that is known of a schema without reading its text. */
export interface SchemaRecord {
  readonly id: number;
  readonly type: SchemaType;
  /** SHA-256 of the text, which names its blob. */
  readonly hash: string;
  readonly bytes: number;
  /** Equal for two spellings of one schema with the same references. */
  readonly fingerprint: string;
  readonly references?: readonly Reference[];
  /** SHA-256 of the metadata's JSON, which is stored like a text. */
  readonly metadata?: string;
  /** Set only where dialect 1, in which any other schema is read, would give another meaning. */
  readonly dialect?: 2;
}

/** A `null` subject is the whole registry, and a `null` setting removes it. */
export type Change =
  | { kind: 'register'; subject: string; version: number; schema: SchemaRecord }
  | { kind: 'delete' | 'purge'; subject: string; versions: readonly number[] }
  | { kind: 'config'; subject: string | null; config: Config | null }
  | { kind: 'mode'; subject: string | null; mode: Mode | null };

/** A reader of format 1 knows no dialects, so it must refuse a schema that needs one. */
export function formatOf(change: Change): number {
  return change.kind === 'register' && change.schema.dialect ? 2 : 1;
}
