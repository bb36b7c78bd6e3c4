import type { CodeTable } from '../kind.ts';

export const jsonCodes = {
  invalid_json: ['malformed', 'The text is not JSON'],
  invalid_utf8: ['malformed', 'The text is not valid UTF-8'],
  lone_surrogate: ['malformed', 'A string holds half of a surrogate pair'],
  duplicate_key: ['malformed', 'An object repeats a key'],
  too_deep: ['malformed', 'The data is nested too deeply'],
  number_out_of_range: ['malformed', 'The exponent of a number is out of range'],
  too_many_rejected: ['malformed', 'Too many lines are bad for the rest to be taken'],
  input_too_large: ['too_large', 'The text is larger than the canonicalizer can hold'],
  output_too_large: ['too_large', 'The canonical form would be too large'],
} as const satisfies CodeTable;
