import * as z from 'zod';
import { SinkFailure } from '../failure.ts';
import type { Link } from '../link.ts';
import type { Entity } from './entity.ts';
import type { Change } from './store.ts';

const JSON_ANSWER = 'application/json;odata=minimalmetadata';
const HEADERS = { accept: JSON_ANSWER, dataserviceversion: '3.0', 'x-ms-version': '2019-02-02' };
const CONTINUATIONS = ['NextPartitionKey', 'NextRowKey'];

const cell = z.union([z.string(), z.number(), z.boolean(), z.null()]);
const entities = z.object({
  value: z.array(z.object({ RowKey: z.string(), 'odata.etag': z.string() }).catchall(cell)),
});

type Found = z.infer<typeof entities>['value'][number];

const quoted = (text: string): string => `'${text.replaceAll("'", "''")}'`;

export const rowKeyIs = (relation: 'eq' | 'gt' | 'ge' | 'le', name: string): string =>
  `RowKey ${relation} ${quoted(name)}`;

/**
 * One partition of a table, by REST. `@azure/data-tables` draws a random number as it loads, which
 * workerd forbids. Keys must hold nothing that a URL would escape.
 */
export class TableClient {
  readonly #table: string;
  readonly #sas: string;

  constructor(
    { origin, pathname, search }: URL,
    readonly partition: string,
    readonly link: Link
  ) {
    this.#table = origin + pathname;
    this.#sas = search;
  }

  /** The first page that has rows: the service may send empty ones before it. */
  async query(
    conditions: readonly string[],
    top: number,
    select?: readonly string[]
  ): Promise<{ rows: Found[]; hasMore: boolean }> {
    const filter = [`PartitionKey eq ${quoted(this.partition)}`, ...conditions].join(' and ');
    const query = `&$filter=${encodeURIComponent(filter)}&$top=${top}${select ? `&$select=${select}` : ''}`;
    for (let from = ''; ; ) {
      const { headers, text } = await this.#send(
        'GET',
        `${this.#table}()${this.#sas}${query}${from}`
      );
      const rows = await this.link.guard(async () => entities.parse(JSON.parse(text)).value);
      from = CONTINUATIONS.map((name) => {
        const value = headers.get(`x-ms-continuation-${name}`);
        return value ? `&${name}=${encodeURIComponent(value)}` : '';
      }).join('');
      if (rows.length > 0 || from === '') return { rows, hasMore: from !== '' };
    }
  }

  /** Each change has a RowKey for its key. All succeed, or none. */
  async write(changes: readonly Change<Entity>[]): Promise<void> {
    const batch = `batch_${crypto.randomUUID()}`;
    const set = `changeset_${crypto.randomUUID()}`;
    const parts = changes.flatMap(({ key, body, etag }) => [
      `--${set}`,
      'Content-Type: application/http',
      'Content-Transfer-Encoding: binary',
      '',
      `${etag ? `${body ? 'PUT' : 'DELETE'} ${this.#addressOf(key)}` : `POST ${this.#table}`} HTTP/1.1`,
      ...(body ? ['Content-Type: application/json'] : []),
      `Accept: ${JSON_ANSWER}`,
      'DataServiceVersion: 3.0',
      etag ? `If-Match: ${etag}` : 'Prefer: return-no-content',
      '',
      body ? JSON.stringify(body) : '',
    ]);
    const lines = [
      `--${batch}`,
      `Content-Type: multipart/mixed; boundary=${set}`,
      '',
      ...parts,
      `--${set}--`,
      `--${batch}--`,
      '',
    ];
    const url = `${new URL('$batch', this.#table)}${this.#sas}`;
    const type = { 'content-type': `multipart/mixed; boundary=${batch}` };
    const { headers, text } = await this.#send('POST', url, type, lines.join('\r\n'));

    // The batch answers 202 whatever became of it.
    const statuses = Array.from(text.matchAll(/(?:^|\n)HTTP\/1\.1 (\d{3})/g), ([, status]) =>
      Number(status)
    );
    const failed = statuses.find((status) => status >= 300);
    if (failed) throw this.link.failureOf({ status: failed, headers });
    if (statuses.length !== changes.length)
      throw new SinkFailure('The sink confirmed too few rows.');
  }

  #addressOf(rowKey: string): string {
    return `${this.#table}(PartitionKey=${quoted(this.partition)},RowKey=${quoted(rowKey)})`;
  }

  #send(
    method: string,
    url: string,
    headers: object = {},
    body?: string
  ): ReturnType<Link['exchange']> {
    return this.link.exchange(url, { method, headers: { ...HEADERS, ...headers }, body });
  }
}
