import type { CodeTable } from '../kind.ts';

export const formatCodes = {
  unsupported_media_type: ['unsupported', 'The content type is not one that the gateway reads'],
  unknown_format: ['unsupported', 'No format is declared, and the first bytes show none'],
  unsupported_charset: ['unsupported', 'The character set is unknown'],
  invalid_text: ['malformed', 'The bytes do not fit the character set'],
  unsupported_compression: ['unsupported', 'The compression or the archive cannot be read'],
  invalid_compression: ['malformed', 'The compressed data is damaged or cut short'],
  invalid_json5: ['malformed', 'The text is not JSON5'],
  non_finite_number: ['malformed', 'JSON cannot hold NaN or Infinity'],
} as const satisfies CodeTable;
