import type { Runtime } from '../../../pipeline/runtime.ts';
import type { ErasureRecord } from './record.ts';

/** Undefined when the phase has to wait. */
export type Change = Partial<ErasureRecord> | undefined;

/** One bounded step, which can be repeated. In a dry run, it only counts. */
export type Phase = (runtime: Runtime, record: ErasureRecord) => Promise<Change>;
