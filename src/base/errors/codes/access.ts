import type { CodeTable } from '../kind.ts';

export const accessCodes = {
  too_many_keys: ['conflict', 'The key store is full'],
  rate_limited: ['throttled', 'The key has sent more requests than its rate limit allows'],
  keys_busy: ['unavailable', 'Other changes to the keys kept coming first'],
  keys_unreadable: ['unavailable', "A file of the key store is damaged, or is a later release's"],
  gateway_unreachable: ['unavailable', 'The client could not reach the gateway'],
  gateway_timeout: ['unavailable', 'The client had no answer from the gateway in time'],
  unexpected_answer: ['unavailable', 'The client had an answer that is not from a gateway'],
} as const satisfies CodeTable;
