import { buildPackage } from '../scripts/build/package.ts';
import { containerSasUrl, startAzurite } from '../src/apps/cli/dev/azurite.ts';
import { peaksOf, SHAPES, type Shape } from '../test/records/long-work.ts';
import { markdownTable } from './support/measure.ts';

// The isolate's peak memory in the work that reads a whole stream. `--large` adds hard shapes and
// ten times the size. Any other argument picks the streams whose name holds it.

const USUAL: Record<string, Shape> = {
  'Two batches of 8 MiB, 420 B a row': SHAPES.orders(8),
  'A payload of 15 MiB': SHAPES.payload(15),
  'A payload of 25 MiB': SHAPES.payload(25),
};
const LARGE: Record<string, Shape> = {
  'Two batches of 80 MiB, 420 B a row': SHAPES.orders(80),
  'Two batches of 1.3 MiB, 18 B a row': SHAPES.tiny(1.3),
  'Two batches of 12 MiB, 1,000 columns': SHAPES.wide(12),
  'A payload of 58 MiB, 26 without its indentation': SHAPES.indented(58),
  'A payload of 60 MiB, too long for a row': SHAPES.payload(60),
};
const WORK = ['Table', 'History', 'Batch diff', 'Reconcile', 'Delivery', 'Erasure'];

const picks = process.argv.slice(2).filter((word) => word !== '--large');
const streams = Object.entries({ ...USUAL, ...(process.argv.includes('--large') && LARGE) });

await buildPackage();
const azurite = startAzurite();
const rows = [];
try {
  for (const [name, shape] of streams) {
    if (!picks.every((word) => name.includes(word))) continue;
    const sasUrl = await containerSasUrl(await azurite.ready, crypto.randomUUID());
    const peaks = await peaksOf(sasUrl, shape);
    rows.push([name, ...WORK.map((work) => peaks[work]?.toFixed(0) ?? '–')]);
  }
} finally {
  await azurite.child.stop();
}
console.log(markdownTable(['Stream; peak in MB', ...WORK], rows));
