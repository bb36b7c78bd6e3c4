import type { CodeTable } from '../kind.ts';

export const webhookCodes = {
  missing_signature: ['unauthenticated', 'The webhook has no signature in the form of its source'],
  invalid_signature: [
    'unauthenticated',
    "The signature does not match the body and the source's secrets",
  ],
  stale_signature: ['unauthenticated', "The signature's time is too far from now"],
  unidentified_webhook: ['rejected', 'The webhook has no usable id or type'],
  unknown_spool_entry: ['unavailable', 'This release cannot read an entry of the spool'],
} as const satisfies CodeTable;
