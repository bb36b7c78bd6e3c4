import type { CompatibilityPolicy } from '../../../contracts/language.ts';
import type { Level } from '../../../contracts/registry/log/changes.ts';
import type { Dialect, FindSchema, SchemaText } from '../../../formats/schema-text.ts';
import { schemaFinder } from '../fmt/registry.ts';
import { type Gateway, GatewayError } from '../gateway.ts';
import type { Entry } from './schema-set.ts';

export interface Registered {
  readonly id: number;
  readonly version: number;
}

export interface Found extends Registered {
  readonly dialect: Dialect;
}

export interface Rules {
  readonly compatibilityLevel: Level;
  readonly compatibilityPolicy?: CompatibilityPolicy;
}

const NO_SUBJECT = 40401;
const NO_SCHEMA = 40403;

/** A bare 404 may come from a wrong URL, and must not pass for "nothing to break". */
function unlessAbsent(error: unknown): undefined {
  const code = error instanceof GatewayError ? error.body.error_code : undefined;
  if (code !== NO_SUBJECT && code !== NO_SCHEMA) throw error;
}

/** A gateway's registry, as far as schema files need it. */
export class RemoteRegistry {
  /** The version that each subject's file has been found or registered as. */
  private readonly versions = new Map<string, number>();
  private readonly findSchema: FindSchema;

  constructor(private readonly gateway: Gateway) {
    this.findSchema = schemaFinder(gateway);
  }

  rules(subject: string): Promise<Rules> {
    return this.gateway.json(
      'GET',
      `/registry/config/${encodeURIComponent(subject)}?defaultToGlobal=true`
    );
  }

  /** The latest first. */
  async history(subject: string): Promise<number[]> {
    const versions = await this.call<number[]>('GET', subject, '/versions').catch(unlessAbsent);
    return versions?.reverse() ?? [];
  }

  async schemaAt(subject: string, version: number): Promise<SchemaText> {
    const { id } = await this.call<Registered>('GET', subject, `/versions/${version}`);
    const schema = await this.findSchema(id);
    if (!schema) throw new Error(`The registry has lost schema ${id} of ${subject}.`);
    return schema;
  }

  /** The version that the file already is. Its references must have been looked up before. */
  async lookUp(entry: Entry): Promise<Found | undefined> {
    if (entry.references.some(({ subject }) => !this.versions.has(subject))) return undefined;
    return this.submit(entry, '').catch(unlessAbsent);
  }

  async register(entry: Entry): Promise<Registered> {
    const { id, version } = await this.submit(entry, '/versions');
    return { id, version };
  }

  private async submit(entry: Entry, tail: string): Promise<Found> {
    const references = entry.references.map(({ name, subject }) => ({
      name,
      subject,
      version: this.versions.get(subject),
    }));
    const body = { schemaType: entry.schema.type, schema: entry.schema.text, references };
    const {
      id,
      version,
      dialect = 1,
    } = await this.call<Registered & Partial<Found>>('POST', entry.subject, tail, body);
    this.versions.set(entry.subject, version);
    return { id, version, dialect };
  }

  private call<Answer>(
    method: string,
    subject: string,
    tail: string,
    body?: unknown
  ): Promise<Answer> {
    return this.gateway.json(
      method,
      `/registry/subjects/${encodeURIComponent(subject)}${tail}`,
      body
    );
  }
}
