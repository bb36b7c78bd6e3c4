import { isFullDisk } from '../../src/apps/cli/full-disk.ts';
import { buildPackage } from './package.ts';

await buildPackage().catch((error) => {
  if (!isFullDisk(error)) throw error;
  console.error('The disk is full. Free some space and build again.');
  process.exitCode = 1;
});
