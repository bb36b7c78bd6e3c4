import * as z from 'zod';

export const suppressionSchema = z
  .object({
    id: z.string(),
    streams: z.string().describe('A stream or a pattern'),
    fields: z.array(z.string()),
    subjects: z.int().describe('How many people it was made for'),
    by: z.string().describe('The name of the key that asked'),
    created: z.string(),
    lifted: z.object({ by: z.string(), time: z.string() }).optional(),
  })
  .meta({ id: 'Suppression' });

export const liftedSchema = z.object({
  values: z.int().describe('The values and keys that are no longer suppressed'),
  suppressions: z.array(z.string()).describe('Those that had any of them'),
});

export type Suppression = z.infer<typeof suppressionSchema>;
export type Lifted = z.infer<typeof liftedSchema>;
