import * as z from 'zod';
import { isTimeZone } from './cells/time-zone.ts';

/** How cells spell their values, where a file alone cannot tell. */
const notationSettings = z.strictObject({
  decimal: z.enum(['.', ',']).optional().describe('The decimal mark; the other one groups digits'),
  dateOrder: z.enum(['DMY', 'MDY', 'YMD']).optional().describe('The order in 03/04/2025'),
  twoDigitYearsFrom: z
    .int()
    .min(1000)
    .max(9900)
    .optional()
    .describe('The earliest year that two digits stand for'),
  timeZone: z
    .string()
    .refine(isTimeZone, 'Expected UTC, an offset such as +01:00, or a name such as Europe/Paris')
    .optional()
    .describe('The zone of times that state none'),
  nullValues: z.array(z.string()).optional().describe('Cells that mean "no value" in any column'),
});

const controlField = z.union([
  z.int().min(1).describe('A cell, counted from 1'),
  z.strictObject({ start: z.int().min(1), length: z.int().min(1) }).describe('In characters'),
]);

/** A line that describes the file's rows, by which they can be checked. */
const controlLine = z.strictObject({
  label: z.string().trim().min(1).describe('What the line starts with, such as TRAILER'),
  count: controlField.optional().describe('Where it states the number of rows'),
  countsExtra: z
    .int()
    .min(0)
    .optional()
    .describe('How many lines beside the rows the count includes, such as the trailer itself'),
  sum: z
    .strictObject({
      of: z.string().min(1).describe('The column that is added up'),
      at: controlField.describe('Where the line states the sum'),
      decimals: z.int().min(0).max(9).optional().describe('2 for a sum that is written in cents'),
    })
    .optional(),
});

export const csvSettings = notationSettings.extend({
  delimiter: z
    .string()
    // biome-ignore lint/suspicious/noControlCharactersInRegex: Hive separates cells with U+0001
    .regex(/^[\x01-\t\x1c-!#-&(-/:-@[-`{-~]$/, 'Expected one ASCII sign or a tab, and no quote')
    .optional(),
  quote: z.literal(['"', "'", false]).optional().describe('false: quotes are ordinary text'),
  escape: z
    .literal(['\\', false])
    .optional()
    .describe('A backslash, as MySQL and PostgreSQL write it'),
  multiline: z.boolean().optional().describe('Whether quoted cells hold line breaks'),
  trim: z.boolean().optional().describe('Whether spaces around cells are dropped'),
  headerLine: z.int().min(0).optional().describe('The line of the header; 0 for none'),
  columns: z.array(z.string()).min(1).optional().describe("Names in place of the header's"),
  ignorePrefixes: z
    .array(z.string().min(1))
    .optional()
    .describe('Lines that start with one of these, such as a footer, are not rows'),
  totals: z.enum(['skip', 'keep']).optional().describe('What to do with a row of totals'),
  unitRows: z.int().min(0).max(5).optional().describe('How many rows of units follow the header'),
  trailer: z
    .union([controlLine, z.literal(false)])
    .optional()
    .describe('The line that must end each file; false if the last rows are always data'),
  controlHeader: controlLine.optional().describe('The line that must start each file'),
  otherTables: z
    .enum(['skip', 'keep'])
    .optional()
    .describe('What to do with the rows from what looks like the header of another table on'),
});

export type CsvSettings = z.infer<typeof csvSettings>;
export type ControlLine = z.infer<typeof controlLine>;
export type ControlField = z.infer<typeof controlField>;
export type Notation = z.infer<typeof notationSettings>;
