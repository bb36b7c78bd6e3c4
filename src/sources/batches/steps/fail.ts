import type { LakegateError } from '../../../base/errors/error.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { failureOf } from '../batch.ts';
import type { Change } from './work.ts';

export function failed(runtime: Runtime, error: LakegateError): Change {
  const finished = runtime.now().toISOString();
  return { state: 'failed', finished, error: failureOf(error), progress: undefined };
}
