import pRetry, { type Options } from 'p-retry';
import { isOutage } from '../../lake/errors.ts';
import type { Lake } from '../../lake/lake.ts';

/** About 20 seconds in all, with the lake's own attempts. */
const PATIENCE: Options = {
  retries: 5,
  minTimeout: 500,
  shouldRetry: ({ error }) => isOutage(error),
};

/**
 * For long work, where nobody waits for an answer and one failed read would cost a step all its
 * others. A write is not repeated here: it would take its own first try for another writer's.
 */
export function withPatience<Runtime extends { readonly lake: Lake }>(
  runtime: Runtime
): Omit<Runtime, 'lake'> & { readonly lake: Lake } {
  const { lake } = runtime;
  const patient: Lake = {
    head: (...call) => pRetry(() => lake.head(...call), PATIENCE),
    read: (...call) => pRetry(() => lake.read(...call), PATIENCE),
    readInto: (...call) => pRetry(() => lake.readInto(...call), PATIENCE),
    open: (...call) => pRetry(() => lake.open(...call), PATIENCE),
    list: (...call) => pRetry(() => lake.list(...call), PATIENCE),
    folders: (...call) => pRetry(() => lake.folders(...call), PATIENCE),
    create: (...call) => lake.create(...call),
    replace: (...call) => lake.replace(...call),
    stageBlock: (...call) => lake.stageBlock(...call),
    commitBlocks: (...call) => lake.commitBlocks(...call),
    remove: (...call) => lake.remove(...call),
    removeVersion: (...call) => lake.removeVersion(...call),
  };
  return { ...runtime, lake: patient };
}
