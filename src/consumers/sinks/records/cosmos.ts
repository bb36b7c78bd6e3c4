import {
  type Container,
  CosmosClient,
  type JSONObject,
  type JSONValue,
  type OperationInput,
  type PartitionKeyDefinition,
  type QueryIterator,
} from '@azure/cosmos';
import { LRUCache } from 'lru-cache';
import { LakegateError } from '../../../base/errors/error.ts';
import { misconfigured, parseSecureUrl } from '../../../lake/credentials/urls.ts';
import type { Page } from '../../../lake/lake.ts';
import { nameOf } from '../../../lake/paths.ts';
import { refuseNewer } from '../../../lake/stored-format.ts';
import type { Stream } from '../../../lake/stream.ts';
import type { SettingsOf } from '../../../operations/config/settings/sinks.ts';
import { SinkFailure } from '../failure.ts';
import type { Link } from '../link.ts';
import { type Access, connectionString } from '../secrets.ts';
import { queryable } from './numbers.ts';
import { type Placement, placementOf, SHARDS } from './placement.ts';
import { formatOf, NEWEST_FORMAT, type Row } from './row.ts';
import type { Change, Held, Packed, RecordStore } from './store.ts';

/** An item and a batch each hold 2 MB, of which the service's own members take some. */
const MAX_BYTES = 1_900_000;
const PAGE_LENGTH = 2 ** 20;
const NOT_AT_FAULT = 424;
/** The answer to a batch would otherwise repeat each of its items. */
const NO_ECHO = { contentResponseOnWriteEnabled: false };

/** An account has 240 request units a second for all reads of its metadata. */
const schemes = new LRUCache<string, PartitionKeyDefinition>({
  max: 100,
  ttl: 600_000,
  ttlResolution: 0,
  noUpdateTTL: true,
});

const VERSION =
  'c.id, c.format, c.stream, c["key"], c["rank"], c.rule, c.deleted, c.runnerUp, c.event, c.received, c.path, c.ordinal';

type Item = Omit<Row, 'isDeleted' | 'json'> & {
  readonly id: string;
  readonly stream: string;
  readonly format?: number;
  readonly deleted?: boolean;
  readonly json?: string;
};

function rowOf<Found extends Item>(item: Found): Found & Row {
  refuseNewer('An item of the container', item.format, NEWEST_FORMAT);
  return { ...item, isDeleted: item.deleted === true, json: item.json ?? '' };
}

export class CosmosStore implements RecordStore<JSONObject> {
  readonly maxBatchBytes = MAX_BYTES;

  private constructor(
    readonly container: Container,
    readonly stream: Stream,
    readonly placement: Placement,
    readonly link: Link
  ) {}

  static async open(
    settings: SettingsOf<'cosmos'>,
    stream: Stream,
    key: readonly string[],
    access: Access
  ): Promise<CosmosStore> {
    const { link } = access;
    const fields = connectionString(access, settings.connection);
    const { origin } = parseSecureUrl(
      fields.get('AccountEndpoint'),
      `The AccountEndpoint in ${settings.connection}`
    );
    const container = new CosmosClient({
      endpoint: origin,
      key: fields.get('AccountKey'),
      httpClient: link.httpClient,
      // Discovery keeps timers and promises, which must not outlive a Worker's request.
      connectionPolicy: { enableEndpointDiscovery: false },
    })
      .database(settings.database)
      .container(settings.container);
    const address = origin + container.url;
    const scheme =
      schemes.get(address) ?? (await link.guard(() => container.read())).resource?.partitionKey;
    const placement = placementOf(`The container ${settings.container}`, scheme, stream, key);
    schemes.set(address, scheme as PartitionKeyDefinition);
    return new CosmosStore(container, stream, placement, link);
  }

  partitionOf(key: string): string {
    return this.placement.partitionOf(key);
  }

  pack(row: Row): Packed<JSONObject> | undefined {
    const { isDeleted, json, partition: _listed, ...facts } = row;
    const partition = this.placement.path.reduceRight<JSONValue>(
      (value, name) => ({ [name]: value }),
      this.partitionOf(row.key)
    );
    const exact = {
      id: nameOf(row.key),
      ...(partition as JSONObject),
      format: formatOf(row),
      stream: this.stream,
      ...facts,
      ...(isDeleted ? { deleted: true } : { json }),
    };
    const copy = !isDeleted && queryable(json);
    for (const body of copy ? [{ ...exact, record: JSON.parse(copy) }, exact] : [exact]) {
      const bytes = Buffer.byteLength(JSON.stringify(body));
      if (bytes <= MAX_BYTES) return { body: body as object as JSONObject, bytes };
    }
    return undefined;
  }

  async versions(
    keys: readonly string[],
    partition = this.partitionOf(keys[0] as string)
  ): Promise<Map<string, Held>> {
    const query = `SELECT ${VERSION}, c._etag AS etag FROM c WHERE ARRAY_CONTAINS(@value, c.id) AND ${this.#member} = @partition`;
    const found = this.#query<Held & Item>(partition, query, keys.map(nameOf), keys.length);
    const { resources } = await this.link.guard(() => found.fetchAll());
    if (!resources.every((item) => this.#isOwn(item))) {
      const fault = `has an item with the same key that is not from ${this.stream}. Give the stream a container of its own`;
      throw misconfigured(`The container ${this.container.id}`, fault);
    }
    return new Map(resources.map((held) => [held.key, rowOf(held)]));
  }

  async write(
    changes: readonly Change<JSONObject>[],
    partitionKey = this.partitionOf(changes[0]?.key as string)
  ): Promise<void> {
    const operations = changes.map(({ key, body: resourceBody, etag }) => {
      if (etag === undefined) return { operationType: 'Create', resourceBody };
      const operationType = resourceBody ? 'Replace' : 'Delete';
      return { operationType, id: nameOf(key), partitionKey, ifMatch: etag, resourceBody };
    });
    const { result = [], headers } = await this.link.guard(() =>
      this.container.items.batch(operations as OperationInput[], partitionKey, NO_ECHO)
    );
    const status = result
      .map((each) => each.statusCode)
      .find((code) => code >= 300 && code !== NOT_AT_FAULT);
    if (status) throw this.link.failureOf({ status, headers: new Headers(headers) });
    if (result.filter((each) => each.statusCode < 300).length !== operations.length) {
      throw new SinkFailure('The sink confirmed too few rows.');
    }
  }

  async get(key: string): Promise<Row | undefined> {
    const item = this.container.item(nameOf(key), this.partitionOf(key));
    const { resource } = await this.link.guard(() => item.read<Item>());
    return resource && this.#isOwn(resource) ? rowOf(resource) : undefined;
  }

  /** A cursor is a shard and the last id seen in it. A page stays within one shard. */
  async page(cursor = '0', limit: number): Promise<Page<Row>> {
    const { isSharded } = this.placement;
    // Partitions by a field cannot be listed, so one query goes across them.
    const shards = isSharded ? SHARDS : '0';
    const first = shards.indexOf(cursor[0] ?? '-');
    if (first < 0)
      throw new LakegateError('invalid_request', 'This cursor is not one that the listing gave.');
    const own = isSharded ? 'c.partition = @partition' : 'c.stream = @stream';
    const query = `SELECT ${VERSION}, ${this.#member} AS placed, c.headers, c.json FROM c WHERE ${own} AND c.id > @value ORDER BY c.id`;
    for (const shard of shards.slice(first)) {
      const after = shard === cursor[0] ? cursor.slice(1) : '';
      const partition = isSharded ? `${this.stream}:${shard}` : undefined;
      const most = isSharded ? limit : Math.min(limit, await this.#fitting(after, limit));
      const pages = this.#query<Item & { placed: string }>(partition, query, after, most);
      while (pages.hasMoreResults()) {
        const { resources: items = [] } = await this.link.guard(() => pages.fetchNext());
        if (items.length === 0) continue;
        const next = pages.hasMoreResults()
          ? shard + items.at(-1)?.id
          : shards[shards.indexOf(shard) + 1];
        const rows = items.map((item) => rowOf({ ...item, partition: item.placed }));
        return { items: rows, cursor: next };
      }
    }
    return { items: [], cursor: undefined };
  }

  /** Across partitions the SDK gathers as many items as it is asked for, whatever their size. */
  async #fitting(after: string, limit: number): Promise<number> {
    const query = `SELECT TOP ${limit} c.id, LENGTH(c.json) AS size FROM c WHERE c.stream = @stream AND c.id > @value ORDER BY c.id`;
    const found = this.#query<{ size?: number }>(undefined, query, after, limit);
    const { resources } = await this.link.guard(() => found.fetchAll());
    let length = 0;
    const fitting = resources.filter(({ size = 0 }) => {
      length += size;
      return length <= PAGE_LENGTH;
    });
    return Math.max(1, fitting.length);
  }

  /** The partition key, in a query. */
  get #member(): string {
    return `c${this.placement.path.map((name) => `["${name}"]`).join('')}`;
  }

  #isOwn({ stream }: Item): boolean {
    return this.placement.isSharded || stream === this.stream;
  }

  #query<Found>(
    partitionKey: string | undefined,
    query: string,
    value: JSONValue,
    maxItemCount: number
  ): QueryIterator<Found> {
    const parameters = [
      partitionKey === undefined
        ? { name: '@stream', value: this.stream }
        : { name: '@partition', value: partitionKey },
      { name: '@value', value },
    ];
    return this.container.items.query<Found>({ query, parameters }, { partitionKey, maxItemCount });
  }
}
