import * as z from 'zod';
import { csvSettings } from './csv/settings.ts';
import { formatNames } from './media-types.ts';
import { encodingNamed } from './text.ts';
import { xmlSettings } from './xml/settings.ts';

/** The part of a stream's configuration that says how to read its payloads. */
export const formatSettings = z.strictObject({
  /** The format of payloads whose Content-Type names none. */
  format: z.enum(formatNames).optional(),
  /** The character set of payloads with no byte order mark and no `charset` parameter. */
  charset: z
    .string()
    .refine(encodingNamed, 'Not a known character set, such as utf-8 or windows-1252')
    .optional(),
  csv: csvSettings.optional(),
  xlsx: z
    .strictObject({ sheet: z.string().min(1).optional().describe('The name of the sheet to read') })
    .optional(),
  xml: xmlSettings.optional(),
});

export type FormatSettings = z.infer<typeof formatSettings>;
