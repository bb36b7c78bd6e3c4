import pMap from 'p-map';
import { CONNECTIONS } from '../../../base/invocation.ts';
import type { Lake } from '../../../lake/lake.ts';
import type { Stream } from '../../../lake/stream.ts';
import { rowCountOf } from './actions.ts';
import { type Commit, readCommit } from './log.ts';
import { readUnchecked } from './snapshot.ts';

export interface TableVersion {
  readonly version: number;
  /** In milliseconds since 1970. */
  readonly time: number;
  /** Each is empty where another engine does not tell it. */
  readonly operation: string;
  readonly engine: string;
  readonly dataChange: boolean;
  readonly addedFiles: number;
  readonly removedFiles: number;
  /** The rows of the added files, whether new or rewritten. */
  readonly addedRows: number;
}

/** The newest versions that the log still has, newest first. Each costs a request. */
export async function historyOf(
  lake: Lake,
  stream: Stream,
  limit: number
): Promise<TableVersion[]> {
  const { version } = await readUnchecked(lake, stream);
  const versions = Array.from(
    { length: Math.min(limit, version + 1) },
    (_, back) => version - back
  );
  const describe = async (version: number): Promise<TableVersion[]> => {
    const commit = await readCommit(lake, stream, version);
    return commit ? [summaryOf(commit)] : [];
  };
  return (await pMap(versions, describe, { concurrency: CONNECTIONS })).flat();
}

function summaryOf({ version, time, actions }: Commit): TableVersion {
  const info = actions.find(({ commitInfo }) => commitInfo)?.commitInfo;
  const added = actions.flatMap(({ add }) => add ?? []);
  const removed = actions.flatMap(({ remove }) => remove ?? []);
  return {
    version,
    time,
    operation: String(info?.operation ?? ''),
    engine: String(info?.engineInfo ?? info?.clientVersion ?? ''),
    dataChange: [...added, ...removed].some(({ dataChange }) => dataChange),
    addedFiles: added.length,
    removedFiles: removed.length,
    addedRows: added.reduce((rows, file) => rows + (rowCountOf(file) ?? 0), 0),
  };
}
