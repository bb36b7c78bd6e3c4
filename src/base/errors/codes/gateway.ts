import type { CodeTable } from '../kind.ts';

export const gatewayCodes = {
  invalid_request: ['malformed', 'A parameter or the request body is not what the route takes'],
  invalid_stream: ['malformed', 'The source or the type is not a valid name'],
  missing_id: ['malformed', 'The request has no id'],
  invalid_id: ['malformed', 'The id cannot be used'],
  invalid_path: ['malformed', 'No object can have this path'],
  empty_body: ['malformed', 'The body is empty'],
  incomplete_body: ['malformed', 'The body broke off before its end'],
  invalid_config: ['malformed', 'The configuration is wrong'],
  unauthorized: ['unauthenticated', 'The key is missing or not valid'],
  forbidden: ['forbidden', 'The key lacks the right or the stream'],
  not_found: ['missing', 'There is no such route or object'],
  payload_too_large: ['too_large', 'The payload is past the size limit'],
  id_conflict: ['rejected', 'The id is taken by another value'],
  internal_error: ['internal', 'The gateway failed unexpectedly'],
  not_configured: ['unavailable', 'The gateway lacks a secret or a binding that it needs'],
  overloaded: ['unavailable', 'The gateway has no memory free for this payload right now'],
  lake_unavailable: ['unavailable', 'The lake failed or did not answer in time'],
  coordinator_unavailable: ['unavailable', 'A Durable Object failed or is overloaded'],
  lake_denied: ['unavailable', "The lake refused the gateway's credential"],
  state_unreadable: ['unavailable', "Stored state is a newer release's, or is damaged"],
} as const satisfies CodeTable;
