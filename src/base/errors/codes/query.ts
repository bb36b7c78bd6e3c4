import type { CodeTable } from '../kind.ts';

export const queryCodes = {} as const satisfies CodeTable;
