import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Evidence } from './evidence.ts';
import type { Submission } from './plan.ts';

const EXAMPLES_A_KIND = 5;
const LINES_AN_EXAMPLE = 10;
/** The cursors and states of the work after landing. */
const STATE = /^system\/.*\/(cursor|state|requests)\.json$/;

const started = Date.now();

/** Silent in the short run. */
export function report(progress: string) {
  if (!process.env.FAULT_COUNT) return;
  const minutes = ((Date.now() - started) / 60_000).toFixed(1);
  process.stdout.write(`${new Date().toISOString().slice(11, 19)} +${minutes} min ${progress}\n`);
}

export function countsOf(names: Iterable<string | undefined>) {
  const counts: Record<string, number> = {};
  for (const name of names) counts[String(name)] = (counts[String(name)] ?? 0) + 1;
  return counts;
}

/** A finding less its last word, which says where. */
export const kindOf = (finding: string) => finding.replace(/ \S+$/, '');

export function reportEvidence({ raw, quarantine, zone, rows, notices, logs }: Evidence) {
  const places = Object.entries({ raw, quarantine, zone, ...rows, ...notices });
  report(places.map(([place, { length }]) => `${place} ${length}`).join(', '));
  report(`logged codes: ${JSON.stringify(countsOf(logs.match(/(?<="code":")\w+/g) ?? []))}`);
  const crashes = logs.split('\n').filter((line) => line.includes('internal_error'));
  report(crashes.slice(0, 20).join('\n') || 'no internal error');
}

/** Some findings of each kind, with what was sent and logged. All the evidence is kept in a folder. */
export function explain(findings: string[], plan: Submission[], evidence: Evidence) {
  const { raw, quarantine, others, logs } = evidence;
  const folder = mkdtempSync(join(tmpdir(), 'lakegate-findings-'));
  const blobs = [...raw, ...quarantine, ...others];
  const files = {
    'findings.txt': findings,
    'logs.txt': [logs],
    'plan.ndjson': plan.map((one) => JSON.stringify({ ...one, body: `${one.body}` })),
    'lake.ndjson': blobs.map((blob) => JSON.stringify({ ...blob, bytes: `${blob.bytes}` })),
  };
  for (const [name, lines] of Object.entries(files))
    writeFileSync(join(folder, name), lines.join('\n'));

  const logLines = logs.split('\n');
  const story = (finding: string) => {
    const number = /\b(?:s|rival)(\d+)\b/.exec(finding)?.[1];
    const id = number ? `s${number.padStart(6, '0')}` : (finding.split(' ').at(-1) as string);
    const sent = plan.filter((one) => one.id === id).map(({ body, records, ...facts }) => facts);
    const stored = blobs
      .filter(({ path }) => path.includes(id))
      .map(({ bytes, ...facts }) => facts);
    const facts = [...sent, ...stored].map((each) => JSON.stringify(each));
    const logged = logLines.filter((line) => line.includes(id));
    return [finding, ...[facts, logged].flatMap((lines) => lines.slice(0, LINES_AN_EXAMPLE))];
  };
  return [
    ...Object.entries(countsOf(findings.map(kindOf))).flatMap(([kind, count]) => [
      `${count} times "${kind}"`,
      ...findings
        .filter((finding) => kindOf(finding) === kind)
        .slice(0, EXAMPLES_A_KIND)
        .map((finding) => story(finding).join('\n    ')),
    ]),
    ...others
      .filter(({ path }) => STATE.test(path))
      .map(({ path, bytes }) => `${path} ${bytes.subarray(0, 1500)}`),
    `The findings, the logs, the plan and the lake are in ${folder}`,
  ].join('\n');
}
