import type { Background } from '../base/invocation.ts';
import type { Contract, Validator } from '../contracts/contract.ts';
import type { ContractSettings } from '../contracts/settings.ts';
import type { FindSchema } from '../formats/schema-text.ts';
import type { Lake } from '../lake/lake.ts';
import type { Stream } from '../lake/stream.ts';
import type { Config } from '../operations/config/schema.ts';
import type { Jobs } from '../operations/jobs/job.ts';
import type { Meter } from '../operations/metrics/meter.ts';
import type { Shards } from '../stream/events/shards.ts';
import type { Journal } from '../stream/journal.ts';
import type { KeptEvents } from './events/rules.ts';
import type { Suppressor } from './suppression/suppressor.ts';

/** What the pipeline works with. It lasts as long as the isolate. */
export interface Pipeline {
  readonly config: Config;
  readonly lake: Lake;
  readonly now: () => Date;
  readonly journal: Journal;
  readonly events: Shards;
  readonly findSchema: FindSchema;
  readonly meter?: Pick<Meter, 'count'>;
  readonly suppressions?: {
    /** Undefined for a stream that has none. */
    of(
      pipeline: Pipeline,
      stream: Stream,
      options?: { background?: Background | undefined; reach?: string }
    ): Promise<Suppressor | undefined>;
    announce(): Promise<void>;
  };
  startJob?: Jobs['startJob'];
  /** Throws `not_configured` when the secret is not set. */
  secret(name: string): string;
  /** The Worker's bindings, among which a retry's former secret is looked for. */
  readonly env?: object;
  readonly contracts: {
    of(
      stream: Stream,
      settings: ContractSettings | undefined,
      options: { pinned?: string | undefined; background?: Background }
    ): Promise<Contract | undefined>;
    ofSchemaId(id: number): Promise<Validator>;
    readonly builtInVersions?: string;
  };
}

/** What one request, or one replayed payload, may use while it runs. */
export interface Scope {
  readonly background: Background;
  /** In place of the pipeline's, for a sender who may not name every schema. */
  readonly findSchema?: FindSchema | undefined;
}

export interface Payload {
  readonly body: Uint8Array;
  readonly contentType?: string | undefined;
  readonly contentEncoding?: string | undefined;
  /** The contract version that the producer pins. */
  readonly contractVersion?: string | undefined;
}

/** A payload as every way in hands it to the pipeline. */
export interface Submission extends Payload {
  readonly stream: Stream;
  readonly id: string;
  /**
   * The id in paths, metadata and logs: `id`, or its keyed hash if it holds a sensitive value. The
   * pipeline sets it as soon as it knows.
   */
  storedId?: string | undefined;
  /** The headers that a webhook's source keeps, by the names that it gives them. */
  readonly headers?: Readonly<Record<string, string>> | undefined;
  /** The name of the key or webhook source that it came with. */
  readonly sender: string;
  /** When it first arrived, if that was earlier than now. */
  readonly received?: Date;
  /** What a webhook did not tell. Stand-ins fill those places, and it may only be quarantined. */
  readonly lacks?: ('id' | 'type')[];
  /** Set for events on their way to quarantine. */
  readonly events?: KeptEvents | undefined;
}
