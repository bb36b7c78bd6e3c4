import type { TestProject } from 'vitest/node';
import { buildPackage } from '../../scripts/build/package.ts';
import type { Azurite } from '../../src/apps/cli/dev/azurite.ts';
import { startSteadyAzurite } from './azurite.ts';

declare module 'vitest' {
  interface ProvidedContext {
    azurite: Azurite;
  }
}

export async function setup(project: TestProject) {
  const azurite = startSteadyAzurite({ isIndexed: true });
  await buildPackage();
  project.provide('azurite', await azurite.ready);
  return () => azurite.child.stop();
}
