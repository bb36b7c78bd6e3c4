import { startAzurite } from '../../src/apps/cli/dev/azurite.ts';

/** An Azurite that never pauses, or with `isIndexed`, one that also stays quick as it fills. */
export function startSteadyAzurite({ isIndexed = false } = {}) {
  const patch = new URL(isIndexed ? 'azurite-index.mjs' : 'azurite-no-gc.mjs', import.meta.url);
  const { NODE_OPTIONS = '' } = process.env;
  process.env.NODE_OPTIONS = `--import=${patch}`;
  try {
    return startAzurite();
  } finally {
    process.env.NODE_OPTIONS = NODE_OPTIONS;
  }
}
