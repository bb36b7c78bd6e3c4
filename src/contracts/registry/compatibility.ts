import { pMapIterable } from 'p-map';
import type { Incompatibility } from '../language.ts';
import type { Candidate } from './candidate.ts';
import { type DirectedProblem, problemsAt, versionsCovered } from './levels.ts';
import type { Level } from './log/changes.ts';
import type { RegistryState, Version } from './log/state.ts';
import type { Registry } from './registry.ts';
import { rulesFor } from './settings.ts';
import { CONCURRENT_READS } from './texts.ts';

export interface Conflict extends DirectedProblem {
  /** The earlier version that the candidate does not agree with. */
  readonly version: number;
}

/** Compares one candidate with a subject. After a lost race, it compares only what is new. */
export class CompatibilityCheck {
  readonly #passed = new Set<string>();

  constructor(
    private readonly registry: Registry,
    private readonly subject: string,
    private readonly candidate: Candidate
  ) {}

  /** The conflicts with the newest version that has any, among those that the level covers. */
  async conflicts(state: RegistryState, only?: Version): Promise<Conflict[]> {
    const rules = rulesFor(state, this.subject);
    const { compatibility: level, compatibilityPolicy: policy = 'STRICT' } = rules;
    const history = only ? [only] : state.versionsOf(this.subject).reverse();
    const keyOf = ({ id }: Version): string => `${id} ${level} ${policy}`;
    const due = versionsCovered(level, history)
      .filter((entry) => !this.#passed.has(keyOf(entry)))
      .map((entry) => ({ entry, record: state.schemaOf(entry) }));
    const loaded = pMapIterable(
      due,
      async ({ entry, record }) => ({
        entry,
        earlier: await this.registry.texts.resolve(state, record),
      }),
      { concurrency: CONCURRENT_READS }
    );
    const { schema: candidate, language } = this.candidate;
    for await (const { entry, earlier } of loaded) {
      const problems = await problemsAt(level, { earlier, candidate, policy }, language);
      if (problems.length > 0) return problems.map((each) => ({ version: entry.version, ...each }));
      this.#passed.add(keyOf(entry));
    }
    return [];
  }
}

const MAX_CONFLICTS_IN_REFUSAL = 20;

/** One line that gives the place, the rule, the reason, the remedy and any witness. */
function explainIncompatibility(problem: Incompatibility): string {
  const { path, rule, message, remedy, witness } = problem;
  const parts = [`At ${path || 'the root'} [${rule}]: ${message}`, `Remedy: ${remedy}`];
  const sentences = parts.map((part) => (/[.!?]$/.test(part) ? part : `${part}.`)).join(' ');
  return witness === undefined ? sentences : `${sentences} Witness: ${witness}`;
}

export function explainConflict({ version, direction, problem }: Conflict): string {
  return `Not ${direction} compatible with version ${version}. ${explainIncompatibility(problem)}`;
}

export function explainRefusal(subject: string, level: Level, conflicts: Conflict[]): string {
  const lines = conflicts.slice(0, MAX_CONFLICTS_IN_REFUSAL).map(explainConflict);
  const more = conflicts.length - lines.length;
  if (more > 0) lines.push(`${more} more: test compatibility with verbose=true to see them all.`);
  const heading = `The schema is incompatible with an earlier schema of subject "${subject}", whose level is ${level}.`;
  return [heading, ...lines].join('\n');
}
