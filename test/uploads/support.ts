import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, inject, vi } from 'vitest';
import { readBatch } from '../../src/sources/batches/log.ts';
import { advance } from '../../src/sources/uploads/ticket-job.ts';
import { type Gateway, type GatewayOptions, startGateway } from '../support/gateway.ts';
import { runtimeBeside } from '../support/jobs.ts';
import { pathsIn } from '../support/lake.ts';

export const MIB = 1024 * 1024;
export const EVENT_SECRET = 'event-secret-0123456789';

export const sha256 = (bytes: Uint8Array | string) =>
  createHash('sha256').update(bytes).digest('hex');
export const minutesOn = (minutes: number) => new Date(Date.now() + minutes * 60_000);

/** A CSV of about this size in long rows, which keeps its batch quick. No two rows are alike. */
export function csvOf(bytes: number, word = 'row') {
  const rows = Array.from(
    { length: Math.ceil(bytes / 4000) },
    (_, n) => `${n},${`${word}${n} `.repeat(4000).slice(0, 3999)}x\n`
  );
  return Buffer.from(`id,text\n${rows.join('')}`);
}

export const startSigningGateway = (options: GatewayOptions = {}) =>
  startGateway({
    ...options,
    env: {
      LAKE_ACCOUNT_KEY: inject('azurite').accountKey,
      LAKE_EVENT_SECRET: EVENT_SECRET,
      ...options.env,
    },
  });

/** The step that a stream's uploads job takes so many minutes from now. */
export const sweepUploads = (gateway: Gateway, stream: string, minutesAhead: number) =>
  advance(runtimeBeside(gateway, { minutesAhead }), stream);

/** A folder for this test file, and a way to put files there. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'lakegate-uploads-'));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  const file = (name: string, content: Uint8Array | string) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  return { folder, file };
}

export async function curl(...args: string[]) {
  const { stdout } = await promisify(execFile)('curl', [
    '-sS',
    '--noproxy',
    '*',
    '-w',
    '\n%{http_code}',
    ...args,
  ]);
  const end = stdout.lastIndexOf('\n');
  return { status: Number(stdout.slice(end + 1)), text: stdout.slice(0, end) };
}

export const putBlob = (url: string, body: Uint8Array | string) =>
  fetch(url, { method: 'PUT', body, headers: { 'x-ms-blob-type': 'BlockBlob' } });

export const eventually = <Value>(check: () => Promise<Value> | Value) =>
  vi.waitFor(check, { timeout: 90_000, interval: 150 });

/** The batch, once it has its file or has failed. */
export const settled = ({ lake }: Gateway, id: string) =>
  eventually(async () => {
    const batch = await readBatch(lake, id);
    if (batch === undefined || batch.awaitsFile) throw new Error(`${id} still awaits its file`);
    return batch;
  });

export async function keptBytes(gateway: Gateway, id: string) {
  const { file } = await settled(gateway, id);
  return Buffer.from((await gateway.lake.read(file?.path as string))?.bytes as Uint8Array);
}

/** Oldest first. */
export async function batchesOf({ lake }: Gateway, stream: string) {
  const marks = await pathsIn(lake, `system/batches/index/${stream}/`);
  return marks.map((mark) => mark.slice(mark.lastIndexOf('.') + 1)).reverse();
}
