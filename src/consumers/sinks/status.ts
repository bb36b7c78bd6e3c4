import * as z from 'zod';
import type { Stream } from '../../lake/stream.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import type { Pipeline } from '../../pipeline/submission.ts';
import { newestVersion } from '../../stream/commits.ts';
import { ruleOf } from '../records/rule.ts';
import { deliveryProgress } from './progress.ts';
import { isRefilling } from './refill/state.ts';

export const sinkStatusSchema = z.object({
  sink: z.string(),
  state: z.enum(['current', 'behind', 'retrying']),
  through: z.int().describe("Nothing is owed of the journal's segments up to this one"),
  newest: z.int().describe("The journal's last segment"),
  deadLetters: z.int(),
  refilling: z
    .boolean()
    .optional()
    .describe('Set while earlier records are offered again, after a correction or a change of key'),
  reason: z.string().optional().describe('Why it is retrying'),
  retryAt: z.string().optional(),
});

export type SinkStatus = z.infer<typeof sinkStatusSchema>;

export async function statusOf(
  pipeline: Pick<Pipeline, 'lake' | 'config'>,
  stream: Stream
): Promise<SinkStatus[]> {
  const progress = await deliveryProgress(pipeline, stream);
  const newest = await newestVersion(pipeline.lake, stream);
  const rule = ruleOf(settingsOf(pipeline.config, stream));
  return progress.map(({ sink, through, letters, cursor }) => {
    const { next, retries, resend, refill } = cursor;
    const refilling = isRefilling(cursor, rule);
    const facts = { through, newest, deadLetters: letters.length, ...(refilling && { refilling }) };
    const [failed] = [...retries, { reason: refill?.reason, due: refill?.due ?? 0 }]
      .filter(({ reason }) => reason)
      .sort((a, b) => a.due - b.due);
    if (failed) {
      const retryAt = new Date(failed.due).toISOString();
      return { sink, state: 'retrying', ...facts, reason: failed.reason, retryAt };
    }
    const isBehind = refilling || next.segment <= newest || retries.length + resend.length > 0;
    return { sink, state: isBehind ? 'behind' : 'current', ...facts };
  });
}
