import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { wranglerUpgrade } from '../../src/apps/cli/project/wrangler.ts';

const TODAY = readFileSync('wrangler.toml', 'utf8');

function upgradeOf(text: string, name = 'wrangler.toml') {
  const folder = mkdtempSync(join(tmpdir(), 'lakegate-wrangler-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, name), text);
  return wranglerUpgrade(folder, 'wrangler.toml');
}

test("today's file needs no change, and neither does another Worker's", () => {
  expect(upgradeOf(TODAY)).toBeUndefined();
  expect(upgradeOf('name = "site"\nmain = "src/index.ts"\n')).toBeUndefined();
});

test("the release's file is told that queries must move to the tables", () => {
  const released = readFileSync('test/release/fixtures/0.1.0/wrangler.toml', 'utf8');
  expect(upgradeOf(released)).toMatch(/from curated\/ into a Delta table.*30 days.*lakegate ddl/s);
});

test('an environment needs its own bindings, and inherits the migrations', () => {
  const upgrade = upgradeOf(`${TODAY}
[[env.staging.workflows]]
binding = "JOBS"
name = "staging-jobs"
class_name = "Jobs"

[[env.staging.queues.consumers]]
queue = "staging-events"
`);
  expect(upgrade).toContain(
    '[[env.staging.durable_objects.bindings]]\nname = "JOB_RUNNER"\nclass_name = "JobRunner"'
  );
  expect(upgrade).toContain('[[env.staging.workflows]]\nbinding = "JOBS"');
  expect(upgrade).toContain('queues consumer remove staging-events lakegate-staging');
  expect(upgrade).not.toMatch(/migrations|\[\[durable/);
});

test('classes that a deployed migration lacks get a new one, in the spelling of the file', () => {
  const migrations = [{ tag: 'lakegate-1', new_sqlite_classes: ['JobRunner', 'Catalog'] }];
  const config = JSON.stringify({ main: '.lakegate/deploy/index.js', migrations });
  expect(upgradeOf(`// A comment\n${config}`, 'wrangler.jsonc')).toContain(
    'in the list migrations: {"tag":"lakegate-2", "new_sqlite_classes":["Coordinator", "EventShard"]}'
  );
});
