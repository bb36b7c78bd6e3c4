import { loadavg } from 'node:os';
import { buildPackage } from '../scripts/build/package.ts';
import { cost } from './events/cost.ts';
import { latency } from './events/latency.ts';
import { BATCH, batches, profile, singles } from './events/rates.ts';
import { options } from './events/rig.ts';
import { table } from './events/table.ts';
import { fullWindow } from './events/window.ts';

// Wall time, so it needs a quiet machine. The sender, the server and Azurite share its cores.
// `tsx bench/events.ts batches cost` runs only those parts, and the profiles run only when named.
//
//   --scale 0.1       shortens every run, and the window with it
//   --connections 32  for 500 events a request; eight times as many send one each
//   --shards N, --writes N   set `events.shards` and `events.writesASecond`
//   --share 0.25      of the top rate, for the part `table`
//   --slowdown 4      of the load and its writes, for the part `cost`

type Parts = Record<string, () => Promise<string>>;

const USUAL: Parts = { batches, singles, window: fullWindow, latency, table, cost };
const PARTS: Parts = {
  ...USUAL,
  profile: () => profile('300 B', BATCH),
  'profile-large': () => profile('1 KB', BATCH),
  'profile-singles': () => profile('300 B', 1),
};

const unknown = options.parts.find((name) => !(name in PARTS));
if (unknown)
  throw new Error(`There is no part ${unknown}. Choose from: ${Object.keys(PARTS).join(' ')}`);

console.log(`The load average was ${loadavg()[0]?.toFixed(1)} before the run.`);
await buildPackage();
for (const name of options.parts.length > 0 ? options.parts : Object.keys(USUAL)) {
  const began = performance.now();
  const result = await PARTS[name]?.().catch((thrown) => {
    process.exitCode = 1;
    return `Failed: ${thrown.stack}`;
  });
  console.log(
    `\n### ${name}, in ${((performance.now() - began) / 1000).toFixed(0)} s\n\n${result}`
  );
}
