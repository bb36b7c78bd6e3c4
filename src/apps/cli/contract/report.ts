import { EXIT_FOUND } from '../exit.ts';
import { indented, show } from '../terminal.ts';
import type { Trial } from './trial.ts';
import type { Problem, Verdict } from './verdict.ts';

const MAX_PAYLOADS_SHOWN = 20;
const MAX_WITNESS_SHOWN = 400;

const shortened = (witness: string): string =>
  witness.length > MAX_WITNESS_SHOWN
    ? `${witness.slice(0, MAX_WITNESS_SHOWN)}… (--json has all of it)`
    : witness;

export function report(verdict: Verdict, options: { json?: boolean }): void {
  const { file, status, problems, samples, notes = [] } = verdict;
  if (status === 'incompatible') process.exitCode = EXIT_FOUND;
  const details = [
    ...problems.flatMap(problemLines),
    ...notes.map(indented),
    ...(samples ? trialLines(samples) : []),
  ];
  show(options, verdict, `${file}: ${headline(verdict)}`, ...details);
}

function headline({ status, subject, level, latest, version, id, problems }: Verdict): string {
  switch (status) {
    case 'new':
      return `new, since ${subject} has no version yet`;
    case 'registered':
      return `registered as version ${version} of ${subject} (id ${id})`;
    case 'unchanged':
      return `already version ${version} of ${subject}${version === latest ? '' : `, but version ${latest} stays the latest`}`;
    case 'compatible':
      return level === 'NONE'
        ? `not compared, since the level of ${subject} is NONE`
        : `compatible with version ${latest} of ${subject} (${level})`;
    case 'incompatible':
      return `INCOMPATIBLE with version ${problems[0]?.version} of ${subject} (${level})`;
  }
}

function problemLines({ path, rule, direction, message, remedy, witness }: Problem): string[] {
  return [
    `  ${path || '/'}: ${rule} (${direction})`,
    `    ${message}`,
    ...(witness === undefined ? [] : [`    Witness: ${shortened(witness)}`]),
    `    Remedy: ${remedy}`,
  ];
}

function trialLines({ tried, records, failed, isPartial }: Trial): string[] {
  if (tried === 0) return ['  The stream has no stored payloads to try.'];
  const more = failed.length - MAX_PAYLOADS_SHOWN;
  const rows = records.tried > tried ? ` (${records.failed} of ${records.tried} records)` : '';
  return [
    `  Stored payloads that would fail: ${failed.length} of the latest ${tried}${rows}`,
    ...(isPartial
      ? ['  Only the start of this large stream was listed. --samples lists it all.']
      : []),
    ...failed
      .slice(0, MAX_PAYLOADS_SHOWN)
      .flatMap(({ path, records, violations }) => [
        `    ${path}${records > 1 ? ` (${records} records)` : ''}`,
        ...violations.map(
          ({ line, pointer, message }) =>
            `      ${line ? `line ${line}: ` : ''}${pointer || '/'} ${message}`
        ),
      ]),
    ...(more > 0 ? [`    and ${more} more, which --json lists`] : []),
  ];
}
