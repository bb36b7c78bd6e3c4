import { execFileSync } from 'node:child_process';
import { isStale } from './stale.ts';

const SOURCE = 'src/canonical/kernel';
const OTHER_ENTRIES = [
  'src/formats/csv/kernel',
  'src/contracts/validation/screen/kernel',
  'src/stream/events/kernel',
];
export const KERNEL = 'src/canonical/kernel.wasm';

/** The compiler takes seconds, so it runs only when the kernel's source has changed. */
export function buildKernel(): void {
  if (!isStale(KERNEL, [SOURCE, ...OTHER_ENTRIES], [])) return;
  const compiler = 'node_modules/assemblyscript/bin/asc.js';
  execFileSync(process.execPath, [compiler, '--config', `${SOURCE}/asconfig.json`], {
    stdio: 'inherit',
  });
}
