import * as z from 'zod';
import { LakegateError } from '../../../base/errors/error.ts';
import { isNewerFormat } from '../../../lake/stored-format.ts';
import { MAX_COLUMNS } from './columns.ts';
import { shapeSchema } from './shape.ts';

/**
 * What a whole file showed of its layout, written above an excerpt whose own rows would show
 * something else. Excerpts are stored in quarantine, so every later release must read this.
 */
const pinSchema = z.object({
  format: z.literal(1),
  delimiter: z.string().regex(/^[^\0\r\n"'\dA-Za-z\x80-\uffff]$/),
  trim: z.boolean(),
  isSheet: z.literal(true).optional(),
  headerLine: z.int().min(0),
  width: z.int().min(1).max(MAX_COLUMNS),
  evidence: z.array(
    z
      .object({
        decimal: z.enum(['.', ',']).optional(),
        groups: z.boolean().optional(),
        order: z.enum(['DMY', 'MDY']).optional(),
      })
      .nullable()
  ),
  shape: shapeSchema.optional(),
});

export type Pin = z.infer<typeof pinSchema>;

const MARK = '#lakegate ';

export const pinLine = (pin: Pin): string => `${MARK}${JSON.stringify(pin)}\n`;

/** Undefined when the first line is anything else, and so a title. */
export function readPin(text: string): Pin | undefined {
  if (!text.startsWith(MARK)) return undefined;
  // A refusal and not an outage, since a sender can write this line too.
  if (isNewerFormat(/^#lakegate \{"format":(\d+)/.exec(text)?.[1])) {
    const message = 'A newer release of Lakegate wrote the first line. Deploy it, and replay this.';
    throw new LakegateError('unknown_format', message, { line: 1 });
  }
  try {
    return pinSchema.parse(JSON.parse(text.slice(MARK.length, text.indexOf('\n'))));
  } catch {
    return undefined;
  }
}
