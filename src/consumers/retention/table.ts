// A run of the table's rule that was asked for. Only the table's job may change the table.

import { LakegateError } from '../../base/errors/error.ts';
import { withClaim, withMemory } from '../../base/memory.ts';
import type { Stream } from '../../lake/stream.ts';
import type { TableRule } from '../../operations/config/settings/retention.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { dateText, firstDateKept } from '../tables/expiry/rule.ts';
import {
  newSearch,
  SEARCH_WEIGHT,
  type Search,
  searchSchema,
  searchSome,
} from '../tables/expiry/search.ts';
import { inLake, writingBytes } from '../tables/files.ts';
import { requestExpiry } from '../tables/requests.ts';
import { readTable } from '../tables/table.ts';
import type { RunPage } from './shapes.ts';

export async function expireRows(
  runtime: Runtime,
  { stream, rule, by, dryRun }: { stream: Stream; rule: TableRule; by: string; dryRun: boolean },
  cursor: string
): Promise<RunPage> {
  const { lake, now } = runtime;
  const page: RunPage = { rule: 'table', deleted: [], kept: [] };
  if (!dryRun) {
    await requestExpiry(runtime, stream, by);
    return { ...page, waitsFor: "the table's job, which has been started" };
  }
  const from = cursor ? searchIn(cursor) : newSearch(firstDateKept(rule, now()));
  const table = await readTable(lake, stream);
  const { search, verdict } = await withMemory(() =>
    withClaim(writingBytes(SEARCH_WEIGHT), () => searchSome(lake, stream, table, from))
  );
  page.cursor = search && JSON.stringify(search);
  if (verdict === undefined) return page;
  const { leaving, staying } = verdict;
  const file = inLake(stream, verdict.file).path;
  if (leaving.length > 0)
    page.rows = { file, count: leaving.length, before: dateText(from.before) };
  if (staying > 0) {
    page.kept.push({
      subject: file,
      reason: `Their keys' current state needs ${staying} old row(s).`,
    });
  }
  return page;
}

function searchIn(cursor: string): Search {
  try {
    return searchSchema.parse(JSON.parse(cursor));
  } catch {
    throw new LakegateError('invalid_request', 'The cursor is not valid.');
  }
}
