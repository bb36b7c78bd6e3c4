import { sha256 } from '../src/lake/digest.ts';
import type { Lake } from '../src/lake/lake.ts';
import { LogFiles } from '../src/lake/log/files.ts';
import { Authenticator } from '../src/operations/access/authenticator.ts';
import type { Grant } from '../src/operations/access/caller.ts';
import { MAX_KEYS } from '../src/operations/access/keys.ts';
import { RateLimiter } from '../src/operations/access/rate-limiter.ts';
import { newSecret } from '../src/operations/access/secret.ts';
import { KeyLog } from '../src/operations/access/store/log.ts';
import { location, type StoredKey } from '../src/operations/access/store/state.ts';
import { formatSize, markdownTable, measure } from './support/measure.ts';

// CPU time to check a key, with a lake that answers at once.

const ADMIN_KEY = 'the-admin-key';

function keyOf(secret: string, index: number): StoredKey {
  return {
    id: `key_${String(index).padStart(16, '0')}`,
    name: `till ${index}`,
    streams: [`shop${index}/*`, 'iot/door'],
    rights: ['write'],
    expiresAt: '2999-01-01T00:00:00.000Z',
    createdAt: new Date().toISOString(),
    createdBy: 'admin',
    hash: sha256(secret),
  };
}

async function rowFor(count: number): Promise<string[]> {
  const secrets = Array.from({ length: count }, (_, index) => newSecret(index + 1));
  const keys = secrets.map(keyOf);
  const blobOf = (value: object): { bytes: Buffer } => ({
    bytes: Buffer.from(JSON.stringify({ format: 1, ...value })),
  });
  const files = new LogFiles(location);
  const snapshot = blobOf({ sequence: count, keys });
  const blobs = new Map([
    [files.entryPath(1), blobOf({ change: { kind: 'put', key: keys[0] } })],
    [files.snapshotPath, snapshot],
  ]);
  const lake = { read: async (path: string) => blobs.get(path) } as unknown as Lake;
  const isolate = (): Authenticator => new Authenticator(ADMIN_KEY, new KeyLog(lake));
  const warm = isolate();
  const limiter = new RateLimiter(1e9);
  let turn = 0;
  const next = (): string => secrets[turn++ % count] as string;
  const { admin, stored, cold } = await measure({
    admin: () => warm.identify(ADMIN_KEY),
    stored: async () => {
      const caller = await warm.identify(next());
      await limiter.admit(caller.grant as Grant);
      caller.require('write', 'iot/door');
    },
    cold: () => isolate().identify(next()),
  });
  const micros = (ms: number): string => `${(ms * 1000).toFixed(1)} µs`;
  const size = formatSize(snapshot.bytes.length);
  return [count.toLocaleString('en'), size, micros(admin), micros(stored), `${cold.toFixed(1)} ms`];
}

const rows = [];
for (const count of [100, 2000, MAX_KEYS]) rows.push(await rowFor(count));
const header = ['Keys', 'Snapshot', 'Admin key', 'Stored key, with rate and scope', 'Cold isolate'];
console.log(markdownTable(header, rows));
