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
import { sha256 } from '../../../lake/digest.ts';
import type { Page } from '../../../lake/lake.ts';
import { nameOf } from '../../../lake/paths.ts';
import { refuseNewer } from '../../../lake/stored-format.ts';
import type { Stream } from '../../../lake/stream.ts';
import type { SettingsOf } from '../../../operations/config/settings/sinks.ts';
import { SinkFailure } from '../failure.ts';
import type { Link } from '../link.ts';
import { type Access, connectionString } from '../secrets.ts';
import { queryable } from './numbers.ts';
import type { Row } from './row.ts';
import type { Change, Held, Packed, RecordStore } from './store.ts';

/** An item and a batch each hold 2 MB, of which the service's own members take some. */
const MAX_BYTES = 1_900_000;
/** A partition holds 20 GB, so a stream is spread over 16, by the first digit of the key's hash. */
const SHARDS = '0123456789abcdef';
const NOT_AT_FAULT = 424;
/** Unless a container has large partition keys, those that share so many bytes are one partition. */
const SMALL_PARTITION_KEY_BYTES = 101;
/** The answer to a batch would otherwise repeat each of its items. */
const NO_ECHO = { contentResponseOnWriteEnabled: false };

/** An account has 240 request units a second for all reads of its metadata. */
const schemes = new LRUCache<string, PartitionKeyDefinition>({
  max: 100,
  ttl: 600_000,
  ttlResolution: 0,
  noUpdateTTL: true,
});

const VERSION = 'c.id, c.format, c["key"], c["rank"], c.received, c.path, c.ordinal';

function checked<Item extends object>(item: Item): Item {
  if ('format' in item) refuseNewer('An item of the container', item.format);
  return item;
}

export class CosmosStore implements RecordStore<JSONObject> {
  readonly maxBatchBytes = MAX_BYTES;

  private constructor(
    readonly container: Container,
    readonly stream: Stream,
    readonly link: Link
  ) {}

  static async open(
    settings: SettingsOf<'cosmos'>,
    stream: Stream,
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
    const subject = `The container ${settings.container}`;
    if (scheme?.paths.join() !== '/partition') {
      throw misconfigured(subject, 'must have the partition key /partition');
    }
    if (scheme.version !== 2 && `${stream}:0`.length > SMALL_PARTITION_KEY_BYTES) {
      throw misconfigured(subject, `must have large partition keys, for a name like ${stream}`);
    }
    schemes.set(address, scheme);
    return new CosmosStore(container, stream, link);
  }

  partitionOf(key: string): string {
    return `${this.stream}:${sha256(key)[0]}`;
  }

  pack(row: Row): Packed<JSONObject> | undefined {
    const { stream } = this;
    const exact = {
      id: nameOf(row.key),
      partition: this.partitionOf(row.key),
      format: 1,
      stream,
      ...row,
    };
    const copy = queryable(row.json);
    for (const body of copy ? [{ ...exact, record: JSON.parse(copy) }, exact] : [exact]) {
      const bytes = Buffer.byteLength(JSON.stringify(body));
      if (bytes <= MAX_BYTES) return { body: body as JSONObject, bytes };
    }
    return undefined;
  }

  async versions(keys: readonly string[]): Promise<Map<string, Held>> {
    const query = `SELECT ${VERSION}, c._etag AS etag FROM c WHERE ARRAY_CONTAINS(@value, c.id) AND c.partition = @partition`;
    const found = this.#query<Held & Row>(
      this.partitionOf(keys[0] as string),
      query,
      keys.map(nameOf),
      keys.length
    );
    const { resources } = await this.link.guard(() => found.fetchAll());
    return new Map(resources.map((held) => [held.key, checked(held)]));
  }

  async write(changes: readonly Change<JSONObject>[]): Promise<void> {
    const partitionKey = this.partitionOf(changes[0]?.key as string);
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
    const { resource } = await this.link.guard(() => item.read<Row>());
    return resource && checked(resource);
  }

  /** A cursor is a shard and the last id seen in it. A page stays within one shard. */
  async page(cursor = '0', limit: number): Promise<Page<Row>> {
    const first = SHARDS.indexOf(cursor[0] ?? '-');
    if (first < 0)
      throw new LakegateError('invalid_request', 'This cursor is not one that the listing gave.');
    const query = `SELECT ${VERSION}, c.event, c.headers, c.json FROM c WHERE c.partition = @partition AND c.id > @value ORDER BY c.id`;
    for (const shard of SHARDS.slice(first)) {
      const after = shard === cursor[0] ? cursor.slice(1) : '';
      const pages = this.#query<Row & { id: string }>(
        `${this.stream}:${shard}`,
        query,
        after,
        limit
      );
      while (pages.hasMoreResults()) {
        const { resources: items = [] } = await this.link.guard(() => pages.fetchNext());
        if (items.length === 0) continue;
        const next = pages.hasMoreResults()
          ? shard + items.at(-1)?.id
          : SHARDS[SHARDS.indexOf(shard) + 1];
        return { items: items.map(checked), cursor: next };
      }
    }
    return { items: [], cursor: undefined };
  }

  #query<Found>(
    partitionKey: string,
    query: string,
    value: JSONValue,
    maxItemCount: number
  ): QueryIterator<Found> {
    const parameters = [
      { name: '@partition', value: partitionKey },
      { name: '@value', value },
    ];
    return this.container.items.query<Found>({ query, parameters }, { partitionKey, maxItemCount });
  }
}
