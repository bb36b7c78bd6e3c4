import * as z from 'zod';

export const COLUMN_TYPES = [
  'string',
  'long',
  'decimal',
  'double',
  'boolean',
  'timestamp',
  'date',
  'json',
] as const;

export type ColumnType = (typeof COLUMN_TYPES)[number];

/** The widest that DuckDB, Spark and Synapse share. Twenty whole digits hold any 64-bit integer. */
export const PRECISION = 38;
export const SCALE = 18;

export const columnSchema = z.object({
  name: z.string(),
  type: z.enum(COLUMN_TYPES),
  property: z.string().optional().describe('The member of the record that fills it'),
});

export type Column = z.infer<typeof columnSchema>;

export const PARTITION = 'date';

/** In every file, before the contract's columns. */
export const OWN_COLUMNS = [
  { name: '_id', type: 'string' },
  { name: '_path', type: 'string' },
  { name: '_ordinal', type: 'long' },
  { name: '_digest', type: 'string' },
  { name: '_received', type: 'timestamp' },
  { name: '_contract', type: 'string' },
  { name: '_record', type: 'json' },
  { name: '_unfit', type: 'json' },
] as const satisfies readonly Column[];

/** Only the streams of a webhook that keeps headers have it. No property fills it. */
export const HEADERS_COLUMN = '_headers';

/** Names that column in a file's footer, since a contract may have taken its usual name. */
export const HEADERS_KEY = 'lakegate.headers';

export const holdsHeaders = ({ property }: Column): boolean => property === undefined;

export type OwnName = (typeof OWN_COLUMNS)[number]['name'];
