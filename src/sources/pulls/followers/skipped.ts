// A record that is skipped is in no batch of its run, and still gives parameters to the pulls that
// come after. Their values are kept for those pulls, as the published row would have them.

import pMap from 'p-map';
import { linesOf } from '../../../canonical/bytes.ts';
import { createJson, readJson } from '../../../lake/json-blob.ts';
import type { Lake } from '../../../lake/lake.ts';
import { everyItem } from '../../../lake/pages.ts';
import { acceptRecords } from '../../../pipeline/records.ts';
import { isRefusal } from '../../../pipeline/refusal.ts';
import { fileRules } from '../../../pipeline/steps.ts';
import { readingSettings } from '../../batches/steps/work.ts';
import { ndjsonOf } from '../api/records.ts';
import type { ActiveRun } from '../record.ts';
import { folderOf, readState } from '../state.ts';
import type { Step } from '../steps/step.ts';
import { ValueSets, type Values } from './values.ts';

const RECORDS_AT_ONCE = 1000;

interface Stored {
  readonly pointers: readonly string[];
  readonly sets: readonly Values[];
  readonly unusable: number;
}

const inputsOf = (pull: string): string => `${folderOf(pull)}inputs/`;

/** A batch's id has no dot. */
export const isOfSkipped = (input: string): boolean => input.includes('.');

export async function feedSkipped(step: Step, skipped: AsyncIterable<Uint8Array[]>): Promise<void> {
  const { runtime, pull, run, background } = step;
  const followers = Object.entries(runtime.config.pulls ?? {}).flatMap(
    ([name, { after, parameters }]) =>
      after === run.pull && parameters
        ? [{ name, values: new ValueSets(Object.values(parameters)) }]
        : []
  );
  if (followers.length === 0) return;
  const settings = readingSettings(runtime, pull.stream);
  const contract = await runtime.contracts.of(pull.stream, settings.contract, { background });
  // The pages are in UTF-8 by now, whatever the stream says of its files.
  const rules = await fileRules(
    runtime,
    pull.stream,
    { ...settings, format: 'ndjson', charset: undefined },
    contract
  );
  for await (const records of skipped) {
    for (let at = 0; at < records.length; at += RECORDS_AT_ONCE) {
      const body = ndjsonOf(records.slice(at, at + RECORDS_AT_ONCE));
      const rows = await acceptRecords({ body }, rules, runtime.findSchema).then(
        (accepted) => linesOf(accepted.records),
        (error) => (isRefusal(error) ? [] : Promise.reject(error))
      );
      for (const { values } of followers) for (const row of rows) values.addRow(row);
    }
  }
  const input = `${run.id}.${run.skipped?.length ?? 0}`;
  for (const { name, values } of followers) {
    const { pointers, sets, unusable } = values;
    await createJson(runtime.lake, inputsOf(name) + input, { format: 1, pointers, sets, unusable });
  }
  run.skipped = [...(run.skipped ?? []), input];
}

export async function addSkipped(
  lake: Lake,
  pull: string,
  input: string,
  values: ValueSets
): Promise<void> {
  const stored = (await readJson<Stored>(lake, inputsOf(pull) + input))?.value;
  if (stored === undefined) return;
  // The pull's parameters may have changed since.
  const indexes = values.pointers.map((pointer) => stored.pointers.indexOf(pointer));
  for (const set of stored.sets) values.add(indexes.map((index) => set[index]));
  values.unusable += stored.unusable;
}

/** Removes the values that no run can ask for any more. A dead letter may ask for any. */
export async function removeSkipped(lake: Lake, { id, pull, inputs }: ActiveRun): Promise<void> {
  if (inputs === undefined) return;
  const letters = await lake.list(`${folderOf(pull)}dead-letters/`, { limit: 1 });
  if (letters.items.length > 0 || letters.cursor) return;
  const { run, heard, waiting = [], pending = [] } = await readState(lake, pull);
  if (run?.id !== id) return;
  const needed = new Set([...(heard?.batches ?? []), ...waiting, ...pending]);
  const isDue = (input: string): boolean => input < (heard?.run ?? '') && !needed.has(input);
  const folder = inputsOf(pull);
  await pMap(
    everyItem((cursor) => lake.list(folder, { cursor })),
    ({ path }) => (isDue(path.slice(folder.length)) ? lake.remove(path) : undefined),
    { concurrency: 6 }
  );
}
