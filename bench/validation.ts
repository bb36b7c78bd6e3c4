// Usage: tsx bench/validation.ts [speed] [jobs] [memory] [start-up] [--large]
import { buildKernel } from '../scripts/build/kernel.ts';

const parts = {
  speed: () => import('./validation/speed.ts'),
  jobs: () => import('./validation/jobs.ts'),
  memory: () => import('./validation/memory.ts'),
  'start-up': () => import('./validation/start-up.ts'),
};

buildKernel();
const isLarge = process.argv.includes('--large');
const chosen = process.argv.slice(2).filter((name) => name in parts);
for (const [name, load] of Object.entries(parts)) {
  if (chosen.length > 0 && !chosen.includes(name)) continue;
  console.log(`${await (await load()).run(isLarge)}\n`);
}
