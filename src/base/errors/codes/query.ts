import type { CodeTable } from '../kind.ts';

export const queryCodes = {
  table_changed: ['conflict', 'A table was changed in a way that Lakegate cannot go on from.'],
} as const satisfies CodeTable;
