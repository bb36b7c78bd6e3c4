import { LakegateError } from '../../../base/errors/error.ts';
import { linesOf } from '../../../canonical/bytes.ts';
import { createJson, readJson } from '../../../lake/json-blob.ts';
import type { Lake } from '../../../lake/lake.ts';
import { PLACEHOLDER, type Pull } from '../../../operations/config/settings/pulls.ts';
import { readBatch } from '../../batches/log.ts';
import { addSkipped, isOfSkipped } from '../followers/skipped.ts';
import { ValueSets, type Values } from '../followers/values.ts';
import { note, type Step } from '../steps/step.ts';
import { piecePath } from './pieces.ts';
import { setQuery } from './source.ts';

export function firstUrl(pull: Pull, values: Values): URL {
  const names = Object.keys(pull.parameters ?? {});
  const fill = (text: string, encode: (value: string) => string): string =>
    text.replace(PLACEHOLDER, (whole, name) => {
      const value = values[names.indexOf(name)];
      return value === undefined ? whole : encode(value);
    });
  const query = Object.entries(pull.query ?? {}).map(([name, value]) => [
    name,
    fill(String(value), String),
  ]);
  return setQuery(new URL(fill(pull.url, encodeURIComponent)), Object.fromEntries(query));
}

/** Each distinct set of values in the rows that the other pull published. Fixed once for a run. */
export async function parameterSets(step: Step): Promise<readonly Values[]> {
  const { runtime, pull, run } = step;
  if (pull.parameters === undefined) return [[]];
  if (run.inputs === undefined) {
    const message = `The parameters come from ${pull.after}, which has not succeeded yet. Run it first.`;
    throw new LakegateError('invalid_request', message);
  }
  const path = piecePath(run, 'parameters');
  const stored = await readJson<{ sets: Values[] }>(runtime.lake, path);
  if (stored) return stored.value.sets;
  const sets = await collect(step, run.inputs, Object.values(pull.parameters));
  return (await createJson(runtime.lake, path, { format: 1, sets })) ? sets : parameterSets(step);
}

async function collect(step: Step, inputs: string[], pointers: string[]): Promise<Values[]> {
  const { runtime, pull, run } = step;
  const values = new ValueSets(pointers);
  for (const input of inputs) {
    if (isOfSkipped(input)) await addSkipped(runtime.lake, run.pull, input, values);
    else await addPublished(runtime.lake, input, values);
    if (values.isTooLarge) {
      throw new LakegateError('pull_too_large', 'The parameters of one run exceed 2 MiB.');
    }
  }
  const { sets, unusable } = values;
  if (unusable > 0) {
    const message = `${unusable} records of ${pull.after} have no usable value for a parameter.`;
    if (sets.length === 0) throw new LakegateError('pull_refused', message);
    note(run, message);
  }
  return sets;
}

async function addPublished(lake: Lake, id: string, values: ValueSets): Promise<void> {
  const batch = await readBatch(lake, id);
  const publisher = batch?.duplicateOf ? await readBatch(lake, batch.duplicateOf) : batch;
  for (const path of publisher?.outputs ?? []) {
    const part = await lake.read(path);
    if (part === undefined) throw new LakegateError('part_changed', `${path} has been removed.`);
    for (const row of linesOf(part.bytes)) if (row.length > 0) values.addRow(row);
    if (values.isTooLarge) return;
  }
}
