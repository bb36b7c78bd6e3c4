// A pull has one cursor, and that says nothing of parameters which its last run did not ask for.
// Those are asked for from the start, or their earlier records would be passed over.

import { createJson, readJson } from '../../../lake/json-blob.ts';
import { digestsOf, scopeOf } from '../landed/digests.ts';
import type { Step } from '../steps/step.ts';
import type { Values } from './values.ts';

/** Tells whether the cursor holds for a set of values. State of format 1 does not name the sets. */
export async function coverageOf({
  runtime,
  pull,
  run,
  state,
}: Step): Promise<(values: Values) => boolean> {
  if (!pull.parameters || !pull.incremental || state.covered === undefined) return () => true;
  const stored = await readJson<{ scopes: string[] }>(
    runtime.lake,
    digestsOf(run.pull) + state.covered
  );
  const scopes = new Set(stored?.value.scopes);
  return (values) => scopes.has(scopeOf(values));
}

/** Stores the sets that the run's cursor holds for, and gives their name. */
export async function storeCoverage(
  { runtime, run }: Step,
  sets: readonly Values[]
): Promise<string> {
  const name = `${run.id}.parameters`;
  await createJson(runtime.lake, digestsOf(run.pull) + name, {
    format: 1,
    scopes: sets.map(scopeOf),
  });
  return name;
}
