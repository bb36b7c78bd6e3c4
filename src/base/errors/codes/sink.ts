import type { CodeTable } from '../kind.ts';

export const sinkCodes = {
  no_record_sink: ['missing', 'The stream delivers its records to no such sink'],
  sink_unavailable: ['unavailable', 'A sink failed, refused its credential or did not answer'],
} as const satisfies CodeTable;
