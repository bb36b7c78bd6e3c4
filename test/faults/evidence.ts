import { type BlobItem, ContainerClient } from '@azure/storage-blob';
import pMap from 'p-map';
import pRetry from 'p-retry';
import { exchange } from '../support/proxy.ts';
import { filesAsTable, liveFilesIn, onCopy } from '../tables/duckdb.ts';

// The lake is listed by Azure's SDK, fetched by plain HTTP and queried by DuckDB, so no fault in
// Lakegate's readers can hide here.

const META = 'x-ms-meta-';

export interface Stored {
  path: string;
  bytes: Buffer;
  metadata: Record<string, string>;
}

export interface TableRow {
  path: string;
  sequence: string;
  /** The typed column. */
  mark: string;
  record: string;
}

/** DuckDB and delta-rs both take it. */
export const ROWS_OF = (table: string) =>
  `SELECT _path AS path, CAST(_sequence AS VARCHAR) AS sequence, mark, _record AS record FROM ${table}`;

const rowsOf = (blobs: Stored[]) =>
  onCopy(blobs, async (ask, root) => {
    const live = await liveFilesIn(blobs, ask, root);
    return (live.length > 0 ? await ask(ROWS_OF(filesAsTable(root, live))) : []) as TableRow[];
  });

/** Gives a function that reads the lake as it is then. It fetches each version of a blob once. */
export function lakeReader(sasUrl: string) {
  const container = new ContainerClient(sasUrl);
  const versions = new Map<string, Stored[]>();

  async function download(path: string): Promise<Stored[]> {
    const url = sasUrl.replace('?', `/${encodeURIComponent(path)}?`);
    // Azurite may close an idle connection just as it is used again.
    const { status, headers, body } = await pRetry(() => exchange(url), { retries: 3 });
    if (status === 404) return [];
    if (status !== 200) throw new Error(`The lake answered ${status} for ${path}.`);
    const metadata = Object.entries(headers)
      .filter(([name]) => name.startsWith(META))
      .map(([name, value]) => [name.slice(META.length), decodeURIComponent(value as string)]);
    return [{ path, metadata: Object.fromEntries(metadata), bytes: body }];
  }

  return async () => {
    const read = async ({ name, properties }: BlobItem) => {
      const version = `${name} ${properties.etag}`;
      if (!versions.has(version)) versions.set(version, await download(name));
      return versions.get(version) as Stored[];
    };
    const blobs = (await pMap(container.listBlobsFlat(), read, { concurrency: 16 })).flat();
    const under = (start: RegExp) => blobs.filter(({ path }) => start.test(path));
    return {
      raw: under(/^raw\//),
      quarantine: under(/^quarantine\//),
      zone: await rowsOf(under(/^tables\//)),
      others: under(/^(?!raw\/|quarantine\/)/),
    };
  };
}

export interface Notice {
  id: string;
  data: { path?: string; manifest?: string; duplicateOf?: string };
}

export interface Evidence extends Awaited<ReturnType<ReturnType<typeof lakeReader>>> {
  /** By sink. */
  notices: Record<string, Notice[]>;
  /** The exact records, by sink. */
  rows: Record<string, string[]>;
  logs: string;
  secrets: string[];
}
