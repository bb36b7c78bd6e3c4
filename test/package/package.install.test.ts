import { exec, execSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { startDev } from '../support/dev.ts';
import { runWorker } from '../support/worker.ts';

const scratch = mkdtempSync(join(tmpdir(), 'lakegate-install-'));
const source = join(scratch, 'source');
const sh = (line: string, cwd: string, input?: string) =>
  execSync(line, { cwd, input, stdio: 'pipe', encoding: 'utf8' });

/** A repository of the files as they are now, with nothing built. */
beforeAll(() => {
  for (const file of sh('git ls-files -co --exclude-standard', '.').trim().split('\n')) {
    if (existsSync(file)) cpSync(file, join(source, file));
  }
  sh(
    'git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm test',
    source
  );
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

const origins = {
  'npm pack': () =>
    join(scratch, sh(`npm pack --silent --pack-destination ${scratch}`, '.').trim()),
  'a git URL': () => `git+${pathToFileURL(source)}`,
};

it.each(Object.keys(origins))(
  'works when installed from %s',
  { timeout: 1_800_000 },
  async (origin) => {
    const app = join(scratch, origin.replace(/\W/g, '-'));
    mkdirSync(app);
    writeFileSync(join(app, 'package.json'), '{"type":"module"}');
    sh(`npm install --prefer-offline --no-audit ${origins[origin]()}`, app);

    const use = `import { canonicalize } from 'lakegate';`;
    writeFileSync(join(app, 'use.js'), `${use} process.stdout.write(canonicalize('[1.0]'));`);
    expect(sh('node use.js', app)).toBe('[1]\n');
    expect(sh('npx --no lakegate fmt', app, '{"b":1,"a":2}')).toBe('{\n  "a": 2,\n  "b": 1\n}\n');

    writeFileSync(
      join(app, 'index.js'),
      `${use} export default { fetch: () => new Response(canonicalize('[2.0]')) };`
    );
    sh(
      'npx --no -- wrangler deploy index.js --dry-run --name app --compatibility-date 2026-04-01 --outdir out',
      app
    );
    const worker = await runWorker(join(app, 'out'), {});
    const fromWorker = await (await fetch(worker.url)).text();
    await worker.runtime.dispose();
    expect(fromWorker).toBe('[2]\n');

    // Outside the app, so that the project finds nothing but what it installs itself.
    const project = `${app}-project`;
    sh(`npx --no lakegate init ${project}`, app);
    sh('npm install --prefer-offline --no-audit', project);
    expect(existsSync(join(project, 'node_modules/lakegate/dist/lakegate.schema.json'))).toBe(true);
    expect(sh('npm run deploy -- --dry-run', project)).toContain('env.COORDINATOR');

    const dev = await startDev([join(project, 'node_modules/.bin/lakegate'), 'dev'], {
      cwd: project,
    });
    try {
      expect(JSON.parse(sh(dev.curl, project)).status).toBe('created');
      const demo = await promisify(exec)(`PORT=${dev.port} npx --no -- lakegate demo --json`, {
        cwd: project,
      });
      expect(JSON.parse(demo.stdout).payloads.created).toBeGreaterThan(0);
    } finally {
      await dev.stop();
    }
  }
);
