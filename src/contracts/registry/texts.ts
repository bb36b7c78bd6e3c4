import pMap from 'p-map';
import { AdvisoryLock } from '../../base/lock.ts';
import type { IdentifiedSchema, SchemaReference } from '../../formats/schema-text.ts';
import { sha256 } from '../../lake/digest.ts';
import type { Lake } from '../../lake/lake.ts';
import type { SchemaRecord } from './log/changes.ts';
import { files, textPath } from './log/files.ts';
import type { RegistryState } from './log/state.ts';
import { type Dependency, dependenciesOf } from './references.ts';
import { TextCache } from './text-cache.ts';

/** A Worker may wait on six connections at once. */
export const CONCURRENT_READS = 6;
const MAX_WAIT_MS = 2000;

/** Schemas' texts, stored under their hash and read when first needed. Neither ever changes. */
export class Texts {
  readonly #cache = new TextCache();
  readonly #loading = new AdvisoryLock<number>(MAX_WAIT_MS);

  constructor(private readonly lake: Lake) {}

  async write(text: string): Promise<void> {
    const hash = sha256(text);
    const options = { contentType: 'text/plain; charset=utf-8' };
    await this.lake.create(textPath(hash), new TextEncoder().encode(text), options);
    this.#cache.keepText(hash, text);
  }

  async read(hash: string): Promise<string> {
    const cached = this.#cache.text(hash);
    if (cached !== undefined) return cached;
    const path = textPath(hash);
    const blob = await this.lake.read(path);
    if (!blob || sha256(blob.bytes) !== hash)
      throw files.unreadable(path, 'is missing or was changed');
    return this.#cache.keepText(hash, new TextDecoder().decode(blob.bytes));
  }

  readAll(dependencies: readonly Dependency[]): Promise<SchemaReference[]> {
    return pMap(
      dependencies,
      async ({ name, schema }) => ({ name, text: await this.read(schema.hash) }),
      { concurrency: CONCURRENT_READS }
    );
  }

  /** The schema with all that it refers to. */
  resolve(
    state: RegistryState,
    record: SchemaRecord
  ): IdentifiedSchema | Promise<IdentifiedSchema> {
    return (
      this.#cache.schema(record.id) ?? this.#load(record, dependenciesOf(state, record.references))
    );
  }

  #load(record: SchemaRecord, needs: Dependency[]): Promise<IdentifiedSchema> {
    const { id, type, hash, dialect = 1 } = record;
    const load = async (): Promise<IdentifiedSchema> => {
      const [text, references] = await Promise.all([this.read(hash), this.readAll(needs)]);
      const schema: IdentifiedSchema = { id, type, text, references, dialect };
      this.#cache.keepSchema(schema, [hash, ...needs.map((need) => need.schema.hash)]);
      return schema;
    };
    return this.#loading.run(id, load, () => this.#cache.schema(id));
  }
}
