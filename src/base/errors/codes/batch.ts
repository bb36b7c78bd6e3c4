import type { CodeTable } from '../kind.ts';

export const batchCodes = {
  invalid_mapping: ['rejected', "The stream's mapping does not fit the file or the stream"],
  unmappable_record: ['rejected', 'The record or one of its values is not what the mapping needs'],
  missing_key: ['rejected', 'The record has no value for its key'],
  rejected_past_threshold: ['rejected', 'More rows were rejected than the stream allows'],
  record_too_large: ['too_large', 'One record of the file is too large'],
  landed_file_changed: ['conflict', "The batch's file has been changed or removed"],
  file_archived: ['conflict', "The batch's file is in the archive tier"],
  parts_lost: ['conflict', 'The lake lost parts of the batch before they were published'],
  part_changed: ['conflict', 'A part is not what the manifest of its batch lists'],
  nothing_to_replay: ['conflict', 'The batch has no rows that can be replayed now'],
  batch_discarded: ['conflict', 'The batch was held, and someone discarded it'],
  batch_not_held: ['conflict', 'Only a held batch can be added, made to replace, or discarded'],
  nothing_to_withdraw: ['conflict', 'The batch has no rows of its own that count'],
  nothing_to_restore: ['conflict', 'The batch is not superseded, or its file is gone'],
  restore_needs_choice: ['conflict', "Another batch stands in this one's place"],
} as const satisfies CodeTable;
