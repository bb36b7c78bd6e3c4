import { kindOf } from '../base/errors/codes.ts';
import { LakegateError } from '../base/errors/error.ts';
import type { IdentifiedSchema } from '../formats/schema-text.ts';
import type { Stream } from '../lake/stream.ts';
import type { BuiltInContracts, Compile, Contract, Validator } from './contract.ts';
import type { LoadedSchema } from './loading.ts';
import { fillIn, subjectOf } from './names.ts';
import type { Registry } from './registry/registry.ts';
import type { ContractSettings } from './settings.ts';

export interface ContractSources {
  readonly registry: Pick<Registry, 'version' | 'findSchema'>;
  readonly builtIn: BuiltInContracts;
  readonly compile: Compile;
}

export interface ContractOptions {
  /** The version that the producer asks for. */
  readonly pinned?: string | undefined;
  readonly background?: ((work: Promise<unknown>) => void) | undefined;
}

interface Versioned {
  readonly version: string;
  readonly loaded: LoadedSchema;
}

/** Finds the contract of a stream. It keeps results, never promises: requests may not share one. */
export class ContractCatalog {
  readonly #sources: ContractSources;
  readonly #files = new Map<string, Versioned>();
  /** By a schema's own list of references, so an entry goes when the registry drops the schema. */
  readonly #registered = new WeakMap<IdentifiedSchema['references'], LoadedSchema>();

  constructor(sources: ContractSources) {
    this.#sources = sources;
  }

  /** Changes when a deploy brings other contracts. */
  get builtInVersions(): string {
    return Object.values(this.#sources.builtIn)
      .map(({ version }) => version)
      .join();
  }

  /** `undefined` only when the stream is known to have no contract. */
  async of(
    stream: Stream,
    settings: ContractSettings | undefined,
    options: ContractOptions = {}
  ): Promise<Contract | undefined> {
    const { pinned } = options;
    const file = settings?.file && fillIn(settings.file, stream);
    // A path with placeholders may have no file for this stream. Any other path must have one.
    const found =
      file && (file === settings?.file || Object.hasOwn(this.#sources.builtIn, file))
        ? (this.#files.get(file) ?? (await this.#loadFile(file)))
        : await this.#fromRegistry(stream, settings, options);
    if (pinned && pinned !== 'latest' && pinned !== found?.version) {
      const current = found ? ` Its version is ${found.version}.` : '';
      throw new LakegateError(
        'unknown_contract_version',
        `The contract of ${stream} has no version that X-Contract-Version names.${current}`
      );
    }
    if (found === undefined) return undefined;
    const { validator, schema } = found.loaded;
    return { ...validator, schema, version: found.version, mode: settings?.mode ?? 'enforce' };
  }

  async ofSchemaId(id: number): Promise<Validator> {
    const schema = await this.#sources.registry.findSchema(id);
    if (!schema) throw unavailable(`The registry no longer has schema ${id}.`);
    return (await this.#load(schema)).validator;
  }

  async #fromRegistry(
    stream: Stream,
    settings: ContractSettings | undefined,
    { pinned = '', background }: ContractOptions
  ): Promise<Versioned | undefined> {
    const { registry } = this.#sources;
    const subject = subjectOf(stream, settings);
    const asked = /^[1-9]\d{0,9}$/.test(pinned)
      ? await registry.version(subject, Number(pinned), background)
      : undefined;
    const schema = asked ?? (await registry.version(subject, 'latest', background));
    if (schema) return { version: String(schema.version), loaded: await this.#load(schema) };
    if (settings?.subject === undefined) return undefined;
    throw unavailable(`The configuration names the subject ${subject}, which has no schema yet.`);
  }

  async #load(schema: IdentifiedSchema): Promise<LoadedSchema> {
    const kept = this.#registered.get(schema.references);
    if (kept) return kept;
    const loaded = await loading(`Schema ${schema.id}`, ({ loadRegistered }) =>
      loadRegistered(schema, this.#sources.compile)
    );
    this.#registered.set(schema.references, loaded);
    return loaded;
  }

  async #loadFile(file: string): Promise<Versioned> {
    const built = this.#sources.builtIn[file];
    if (!built) throw unavailable(`${file} is not built in: run "lakegate build".`);
    const loaded = await loading(file, async ({ loadBuiltIn }) => loadBuiltIn(await built.load()));
    const found = { version: built.version, loaded };
    this.#files.set(file, found);
    return found;
  }
}

/** Whatever fails here is the gateway's fault and not the payload's, so the sender should retry. */
async function loading<Result>(
  what: string,
  load: (loaders: typeof import('./loading.ts')) => Promise<Result>
): Promise<Result> {
  try {
    return await load(await import('./loading.ts'));
  } catch (cause) {
    const isExpected = cause instanceof LakegateError;
    if (isExpected && kindOf(cause.code) === 'unavailable') throw cause;
    throw unavailable(`${what} cannot be loaded${isExpected ? `: ${cause.message}` : '.'}`, cause);
  }
}

function unavailable(message: string, cause?: unknown): LakegateError {
  return new LakegateError('contract_unavailable', message, { cause });
}
