import { spawn } from 'node:child_process';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { ContainerClient } from '@azure/storage-blob';
import { scriptIn } from '../../src/apps/cli/dev/child.ts';

// Runs Prettier as a subprocess for each payload, and uploads what it prints.

const container = new ContainerClient(process.env.LAKE_SAS_URL as string);
// Straight to its script, with no search for settings: the quickest way to run it.
const PRETTIER = [
  scriptIn('prettier', 'bin/prettier.cjs'),
  ...['--parser', 'json', '--no-config', '--no-editorconfig'],
];

const server = createServer(async (request, response) => {
  const prettier = spawn(process.execPath, PRETTIER, {
    env: {},
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  request.pipe(prettier.stdin);
  const formatted = await buffer(prettier.stdout);
  const blob = container.getBlockBlobClient(`raw/${request.headers['x-github-delivery']}.json`);
  await blob.upload(formatted, formatted.length, { conditions: { ifNoneMatch: '*' } });
  response.writeHead(201).end();
});
server.listen(0, '127.0.0.1', () =>
  console.log(`listens on http://127.0.0.1:${(server.address() as AddressInfo).port}`)
);
