import * as z from 'zod';
import { streamPattern } from '../../lake/names.ts';
import { OUTCOMES } from './tally.ts';

const step = z.enum(['minute', 'hour', 'day']);
const time = z.union([z.iso.datetime({ offset: true }), z.iso.date()], {
  error: 'Write a date, or a time with its zone, as in 2026-05-04T10:00:00Z',
});

export const metricsQuery = z.object({
  stream: streamPattern.default('*').describe('A stream or a pattern'),
  since: time.optional().describe('By default an hour, a day or 30 days back, as fits the step'),
  until: time.optional().describe('Not included. By default, now'),
  step: step.optional().describe('By default, what suits the range'),
  outcome: z.enum(OUTCOMES).optional().describe('Take the latencies of this outcome alone'),
});

const point = z.object({
  time: z.iso.datetime().describe('When the step begins. A step with no request has no point'),
  created: z.int(),
  duplicate: z.int(),
  quarantined: z.int(),
  failed: z.int(),
  suppressed: z.int().optional().describe('Records of erased people, which were dropped'),
  p50Ms: z.number(),
  p99Ms: z.number(),
});

export const metricsSchema = z.object({
  step,
  series: z.array(z.object({ stream: z.string(), points: z.array(point) })),
});

export const streamsSchema = z.object({ items: z.array(z.object({ stream: z.string() })) });

export type Step = z.infer<typeof step>;
export type MetricsQuery = z.infer<typeof metricsQuery>;
export type Point = z.infer<typeof point>;
export type Metrics = z.infer<typeof metricsSchema>;
