// Erases one person from a million records, by a field that is no key and by the key.

import { loadavg } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import type { Erasure } from '../src/consumers/retention/shapes.ts';
import type { Batch } from '../src/sources/batches/batch.ts';
import { lakegate } from '../test/support/cli.ts';
import { markdownTable } from './support/measure.ts';
import { ADMIN_KEY, measuredGateway, startInstantLake } from './support/workerd.ts';

const [FILES, ROWS_A_FILE] = [10, 100_000];
const STREAM = 'shop/orders';
const config = { streams: { [STREAM]: { key: 'id', supersede: false } } };

const orderOf = (n: number): string =>
  `{"customer":{"email":"c${n % 250_000}@example.com"},"id":"o${String(n).padStart(7, '0')}","total":${n % 997}}\n`;

const azurite = await startInstantLake();
const gateway = await measuredGateway(await azurite.newSasUrl({ instant: false }), { config });

async function call<Answer>(method: string, path: string, body?: string): Promise<Answer> {
  const type = method === 'PUT' ? 'application/x-ndjson' : 'application/json';
  // A kept connection can time out while the next file is being made.
  const headers = {
    authorization: `Bearer ${ADMIN_KEY}`,
    'content-type': type,
    connection: 'close',
  };
  const answer = await fetch(gateway.url + path, { method, headers, ...(body && { body }) });
  if (!answer.ok) throw new Error(await answer.text());
  return (await answer.json()) as Answer;
}

async function fill(): Promise<void> {
  for (let file = 0; file < FILES; file++) {
    const orders = Array.from({ length: ROWS_A_FILE }, (_, n) => orderOf(file * ROWS_A_FILE + n));
    const path = `/files/${STREAM}/${file}.ndjson`;
    const { batch } = await call<{ batch: string }>('PUT', path, orders.join(''));
    while (!(await call<Batch>('GET', `/batches/${batch}`)).finished) await setTimeout(250);
  }
  await lakegate(['compact', STREAM, '--url', gateway.url], { env: { LAKEGATE_KEY: ADMIN_KEY } });
}

async function erase(where: object, records: number): Promise<string[]> {
  const [began, cpu] = [performance.now(), gateway.cpuMs()];
  let record = await call<Erasure>('POST', `/erasures/${STREAM}`, JSON.stringify({ where }));
  for (; record.phase !== 'done'; await setTimeout(250)) {
    record = await call<Erasure>('GET', `/erasures/${STREAM}/${record.erasure}`);
  }
  if (record.records !== records || record.zoneRows !== records) {
    throw new Error(`It erased ${record.records} records and ${record.zoneRows} rows`);
  }
  const seconds = [performance.now() - began, gateway.cpuMs() - cpu].map((ms) => ms / 1000);
  const numbers = [records, record.scanned ?? 0, ...seconds, loadavg()[0] as number];
  return [Object.keys(where).join(), ...numbers.map((each) => each.toFixed(0))];
}

try {
  await fill();
  console.error('The stream is filled.');
  const rows = [
    await erase({ '/customer/email': 'c7@example.com' }, 4),
    await erase({ '/id': 'o0500000' }, 1),
  ];
  const head = ['By', 'Records', 'Blobs read', 'Seconds', "Worker's CPU, s", 'Load average'];
  console.log(markdownTable(head, rows));
} finally {
  await gateway.stop();
  await azurite.stop();
}
