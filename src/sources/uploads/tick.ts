import type { Runtime } from '../../pipeline/runtime.ts';
import { CLAIMS } from './claim.ts';
import type { WithDirectories } from './empty-directories.ts';
import type { WithKeys } from './holders.ts';
import { nextPage, visitEach } from './sweep.ts';
import { sweepDrops } from './sweep-drops.ts';
import { sweepTickets } from './sweep-tickets.ts';

/** A step's time limit. A copy that is running writes its claim after each step. */
const STALLED_MS = 10 * 60_000;

export async function tick(runtime: WithKeys & WithDirectories, time: Date): Promise<void> {
  const sweeps = [sweepTickets, sweepDrops, restartCopies].map((sweep) => sweep(runtime, time));
  // One that fails must not cut the others short.
  await Promise.allSettled(sweeps);
  await Promise.all(sweeps);
}

async function restartCopies(runtime: Runtime, time: Date): Promise<void> {
  const { files } = await nextPage(runtime.lake, 'copies', CLAIMS);
  await visitEach(files, async ({ path, modified }) => {
    const stalls = Math.floor((time.getTime() - modified.getTime()) / STALLED_MS);
    if (stalls < 1) return;
    await runtime.startJob('copy', path.slice(CLAIMS.length));
  });
}
