import { buildPackage } from '../scripts/build/package.ts';
import { containerSasUrl, startAzurite } from '../src/apps/cli/dev/azurite.ts';
import { commandTable } from './interfaces/commands.ts';
import { routeTable } from './interfaces/routes.ts';

// The commands and routes that no other benchmark times, at a usual size and at ten times that.
// `npx tsx bench/interfaces.ts PATTERN` runs only the rows whose name matches.

const wanted = new RegExp(process.argv[2] ?? '');
await buildPackage();
const { child, ready } = startAzurite();
const azurite = await ready;
const [first, second] = [
  await containerSasUrl(azurite, 'one'),
  await containerSasUrl(azurite, 'two'),
];
console.log(`${await commandTable(first, azurite.accountKey, wanted)}\n`);
console.log(await routeTable(second, wanted));
await child.stop();
