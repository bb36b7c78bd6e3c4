import type { CodeTable } from '../kind.ts';

export const csvCodes = {
  csv_invalid_header: ['malformed', 'The header of the CSV file is missing or cannot be used'],
  csv_ambiguous_layout: ['malformed', 'The CSV file does not show its delimiter or its header'],
  csv_several_tables: ['malformed', 'The CSV file holds more than one table'],
  csv_trailer_mismatch: [
    'malformed',
    'The trailer of the CSV file is missing, or counts other rows',
  ],
  csv_ragged_row: ['malformed', 'The row has more or fewer cells than the header'],
  csv_bad_quote: ['malformed', 'A quote in the row is not closed, or text follows it'],
  csv_ambiguous_quote: ['malformed', 'A quoted cell spans lines that look like rows'],
  csv_totals_row: ['rejected', 'The row holds the totals of other rows'],
  csv_trailer_row: ['rejected', 'The row is a trailer or a footer below the other rows'],
  csv_invalid_cell: ['rejected', 'The cell is not of the type that the contract gives its column'],
  csv_ambiguous_cell: ['rejected', 'The cell could be read as more than one number, date or time'],
  csv_row_too_long: ['too_large', 'A line of the CSV file is too long'],
  csv_too_large: ['too_large', 'The records of the CSV file are too large for one request'],
} as const satisfies CodeTable;
