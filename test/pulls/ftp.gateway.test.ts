import { appendFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { unsealed } from '../../src/pipeline/redaction/index.ts';
import { logOf } from '../support/batches.ts';
import { type Gateway, startGateway } from '../support/gateway.ts';
import { freshLake } from '../support/lake.ts';
import { startProxy } from '../support/proxy.ts';
import { rowsOf, runIn } from '../support/pulls.ts';
import { FTP_PASSWORD, hasFtpServer, startFtpServer } from '../support/pulls-ftp.ts';

type Server = Awaited<ReturnType<typeof startFtpServer>>;

const MIB = 2 ** 20;
const LARGE_MIB = Number(process.env.PULL_FTP_MIB ?? 6);
const env = { PASSWORD: FTP_PASSWORD, WRONG: 'not-the-password', PII: 'a-long-secret-0123456789' };

describe.skipIf(!hasFtpServer)('against pyftpdlib', () => {
  let [plain, explicit, implicit] = [] as unknown as [Server, Server, Server];
  let gateway: Gateway;
  let proxy: Awaited<ReturnType<typeof startProxy>>;

  beforeAll(async () => {
    [plain, explicit, implicit] = await Promise.all([
      startFtpServer('none'),
      startFtpServer('explicit'),
      startFtpServer('implicit'),
    ]);
    const auth = { type: 'basic', username: 'partner', secret: 'PASSWORD' };
    const [ftp, ftps] = [`ftp://127.0.0.1:${plain.port}`, `ftps://localhost:${explicit.port}`];
    const named = {
      poll: { url: `${ftp}/poll`, pattern: '*.csv', stableSeconds: 0.5 },
      reused: { url: `${ftp}/reused` },
      lost: { url: `${ftp}/lost` },
      crowded: { url: `${ftp}/crowded` },
      many: { url: `${ftp}/many` },
      marked: { url: `${ftp}/marked`, marker: '{stem}.ok' },
      plain: { url: `${ftp}/large` },
      explicit: { url: `${ftps}/large` },
      implicit: { url: `ftps://localhost:${implicit.port}/large`, implicitTls: true },
      stranger: { url: `ftps://127.0.0.1:${explicit.port}` },
      insecure: { url: ftp.replace('ftp', 'ftps') },
      locked: { url: ftp, auth: { ...auth, secret: 'WRONG' } },
    };
    const pulls = Object.entries(named).map(([name, pull]) => [
      name,
      {
        stream: `partner/${name}`,
        auth,
        stableSeconds: 0.01,
        retrySeconds: 0,
        timeoutSeconds: 4,
        ...pull,
      },
    ]);
    const streams = { 'partner/explicit': { sensitive: { secret: 'PII', drop: ['/text'] } } };
    const tlsOptions = { trustedCertificates: [explicit.certificate, implicit.certificate] };
    proxy = await startProxy((await freshLake()).sasUrl);
    gateway = await startGateway({
      sasUrl: proxy.sasUrl,
      config: { pulls: Object.fromEntries(pulls), streams },
      env,
      miniflare: { outboundService: { network: { allow: ['local'], tlsOptions } } },
    });
  });

  afterAll(async () => {
    for (const server of [plain, explicit, implicit]) server?.stop();
    await gateway?.stop();
    proxy?.stop();
  });

  function folderIn(server: Server, name: string) {
    mkdirSync(join(server.folder, name));
    server.downloads.length = 0;
    return (file: string) => join(server.folder, name, file);
  }

  test('takes a file once it has stopped growing, once, and again when it changes', async () => {
    const path = folderIn(plain, 'poll');
    for (const name of ['café 1.CSV', 'growing.csv', 'other.txt', '.hidden.csv']) {
      writeFileSync(path(name), `id,name\n1,${name}\n`);
    }
    const growth = setInterval(() => appendFileSync(path('growing.csv'), '2,more\n'), 50);
    const first = await runIn(gateway, 'poll').finally(() => clearInterval(growth));
    expect(await rowsOf(gateway.lake, first)).toEqual([{ id: '1', name: 'café 1.CSV' }]);
    await runIn(gateway, 'poll');
    expect((await runIn(gateway, 'poll')).batches).toEqual([]);
    appendFileSync(path('café 1.CSV'), '2,corrected\n');
    const { state, held: [changed = ''] = [] } = await runIn(gateway, 'poll');
    const { held } = await logOf(gateway.lake, changed);
    expect([state, held?.resembles]).toEqual(['done', first.batches[0]]);
    expect(plain.downloads).toEqual(['café 1.CSV 0', 'growing.csv 0', 'café 1.CSV 0']);
  });

  test('a name that is used again for other rows keeps the earlier ones', async () => {
    const path = folderIn(plain, 'reused');
    for (const first of [1, 1000]) {
      const rows = Array.from({ length: 12 }, (_, n) => `${first + n},x\n`);
      writeFileSync(path('orders.csv'), `id,name\n${rows.join('')}`);
      const { batches } = await runIn(gateway, 'reused');
      const batch = await logOf(gateway.lake, batches[0] as string);
      expect([batch.rows.accepted, batch.supersedes ?? []]).toEqual([12, []]);
    }
  });

  test('waits for a marker, on a server with only LIST and a PASV that lies', async () => {
    const path = folderIn(plain, 'marked');
    writeFileSync(join(plain.home, 'old'), '');
    onTestFinished(() => rmSync(join(plain.home, 'old')));
    for (const name of ['a.csv', 'b.csv', 'a.ok']) writeFileSync(path(name), 'id,n\n1,2\n');
    expect((await runIn(gateway, 'marked', { dryRun: true })).notes).toEqual(['a.csv, 9 bytes']);
    const run = await runIn(gateway, 'marked');
    expect(run).toMatchObject({ state: 'done', counts: { files: 1, skipped: 1 } });
    expect(plain.downloads).toEqual(['a.csv 0']);
  });

  test('leaves a file for the next run when the lake has lost its blocks', async () => {
    writeFileSync(folderIn(plain, 'lost')('a.csv'), 'id,n\n1,2\n');
    proxy.fault = ({ query }) =>
      query.get('comp') === 'blocklist' ? { status: 400, code: 'InvalidBlockList' } : undefined;
    const first = await runIn(gateway, 'lost');
    proxy.fault = () => undefined;
    expect(first).toMatchObject({ state: 'done', counts: { files: 0, skipped: 1 } });
    expect(await rowsOf(gateway.lake, await runIn(gateway, 'lost'))).toEqual([{ id: '1', n: '2' }]);
  });

  test('takes a listing of 2 MiB, and refuses one more byte at once', async () => {
    folderIn(plain, 'crowded');
    onTestFinished(() => rmSync(join(plain.home, 'listing')));
    const listing = (size: number) => {
      writeFileSync(join(plain.home, 'listing'), String(size));
      return runIn(gateway, 'crowded');
    };
    expect((await listing(2 * MIB)).state).toBe('done');
    const refused = { error: { code: 'pull_too_large' }, counts: { retries: 0 } };
    expect(await listing(2 * MIB + 1)).toMatchObject(refused);
  });

  test('takes 500 files in a run, and leaves the next', async () => {
    const path = folderIn(plain, 'many');
    for (let n = 0; n <= 500; n++) writeFileSync(path(`${n}.csv`), 'x');
    const { counts } = await runIn(gateway, 'many', { dryRun: true });
    expect(counts).toMatchObject({ files: 500, skipped: 1 });
  });

  test.each(['plain', 'explicit', 'implicit'])('resumes a broken %s transfer', async (name) => {
    const server = { plain, explicit, implicit }[name] as Server;
    const lines = Array.from({ length: LARGE_MIB * 100 }, (_, id) =>
      JSON.stringify({
        id,
        text: String(id)
          .repeat(MIB / 100)
          .slice(0, MIB / 100),
      })
    );
    const content = Buffer.from(lines.join('\n'));
    writeFileSync(folderIn(server, 'large')('rows.ndjson'), content);
    writeFileSync(join(server.home, 'cut'), String(5 * MIB + 7));
    const run = await runIn(gateway, name);
    expect(run.error).toBeUndefined();
    expect(run).toMatchObject({ counts: { retries: 1 }, rows: { accepted: lines.length } });
    expect(Number(server.downloads[1]?.split(' ')[1])).toBeGreaterThan(MIB);
    const { file } = await logOf(gateway.lake, run.batches[0] as string);
    const kept = await gateway.lake.read(file?.path as string);
    expect(kept?.metadata.sealed !== undefined).toBe(name === 'explicit');
    expect(content.equals(unsealed({ secret: () => env.PII }, kept as never))).toBe(true);
  });

  test.each([
    ['stranger', 'certificate'],
    ['insecure', 'answered 500 to the TLS connection'],
    ['locked', 'answered 530 to the login'],
  ])('refuses %s', async (name, words) => {
    expect((await runIn(gateway, name)).error?.message).toContain(words);
    expect(gateway.logs.join()).not.toMatch(/ftp-password|not-the-password/);
  });
});
