import type { CodeTable } from '../kind.ts';

export const retentionCodes = {
  retention_off: ['conflict', 'The stream has no retention rule, or allows dry runs only'],
  unknown_consumer: ['rejected', "The stream's retention rules do not name this consumer"],
  batch_not_ready: ['conflict', 'The batch cannot be acknowledged or erased in its present state'],
} as const satisfies CodeTable;
