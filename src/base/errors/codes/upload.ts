import type { CodeTable } from '../kind.ts';

export const uploadCodes = {
  invalid_name: ['malformed', "The file's name cannot be used"],
  not_a_file: ['unsupported', 'The body is a form, and not the file itself'],
  upload_incomplete: ['conflict', 'The lake does not hold the whole file yet'],
  upload_closed: ['conflict', 'The upload is complete, too old to go on with, or of a revoked key'],
  upload_expired: ['rejected', 'The upload was never completed'],
  upload_revoked: ['rejected', 'The key that got the upload URL has been revoked, or has expired'],
  file_replaced: ['rejected', 'The file was replaced or removed before it had been copied'],
} as const satisfies CodeTable;
