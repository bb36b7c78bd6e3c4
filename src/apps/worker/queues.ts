import { isFlush, takeMetrics } from '../../operations/metrics/consume.ts';
import type { Services } from './services.ts';

export function consume(services: Services, { messages }: MessageBatch): Promise<void> {
  return takeMetrics(services, messages.filter(isFlush));
}
