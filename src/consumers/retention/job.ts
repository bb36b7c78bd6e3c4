import { parseStream } from '../../lake/stream.ts';
import type { RuleName } from '../../operations/config/settings/retention.ts';
import type { Advance } from '../../pipeline/runtime.ts';
import { advanceErasure } from './erasure/steps.ts';
import { scheduledStep } from './run.ts';

/** A job's id is a stream and a rule, or a stream, `erasure` and its name. */
export const advance: Advance = async (runtime, id) => {
  const [name = '', work, erasure = ''] = id.split(' ');
  const stream = parseStream(name);
  if (work === 'erasure') return advanceErasure(runtime, stream, erasure);
  return (await scheduledStep(runtime, stream, work as RuleName))
    ? { done: true }
    : { done: false };
};
