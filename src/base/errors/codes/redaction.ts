import type { CodeTable } from '../kind.ts';

export const redactionCodes = {
  too_large_to_redact: [
    'too_large',
    'The payload is too large to have its sensitive fields replaced',
  ],
  cannot_unseal: ['conflict', 'The secret does not open the sealed object'],
} as const satisfies CodeTable;
