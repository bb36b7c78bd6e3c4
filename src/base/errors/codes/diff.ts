import type { CodeTable } from '../kind.ts';

export const diffCodes = {
  not_comparable: ['rejected', 'The object is not a landed payload, or the batch is not done'],
  no_record_key: ['rejected', 'Nothing names the fields that tell one record from another'],
  diff_too_large: ['too_large', 'The comparison is past a size limit'],
  diff_expired: ['missing', 'The comparison that the cursor belongs to has expired'],
} as const satisfies CodeTable;
