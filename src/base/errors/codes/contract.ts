import type { CodeTable } from '../kind.ts';

export const contractCodes = {
  contract_violation: ['rejected', "The payload breaks its stream's contract"],
  invalid_schema: ['rejected', 'The schema cannot be used as a contract'],
  unknown_contract_version: ['malformed', "The stream's contract has no such version"],
  too_large_to_validate: ['too_large', 'The document is too large to check against a contract'],
  validation_too_costly: ['too_large', 'Checking the payload would take too much work'],
  contract_unavailable: ['unavailable', "The stream's contract cannot be loaded"],
} as const satisfies CodeTable;
