import { WorkerEntrypoint } from 'cloudflare:workers';
import { hasCode } from '../../base/errors/error.ts';
import type { SchemaText } from '../../formats/schema-text.ts';
import type { Violation } from '../contract.ts';
import { compileSchema, evaluate } from './compiler/compile.ts';
import { Engine } from './runtime/engine.ts';

export interface ContractWorker extends Pick<Engine, 'document' | 'records'> {
  /** Why the schema cannot be used, if it cannot. */
  refusal(): string | undefined;
  /** As `document`, for one of `size` bytes that the caller has no room to copy. */
  streamed(json: ReadableStream<Uint8Array>, size: number): Promise<Violation[]>;
}

/** Runs while the contract's own Worker starts: the one moment when it may evaluate code. */
export function contractWorker(schema: SchemaText): unknown {
  let engine: Engine;
  let refusal: string | undefined;
  try {
    engine = new Engine(evaluate(compileSchema(schema)));
  } catch (error) {
    if (!hasCode(error, 'invalid_schema')) throw error;
    refusal = error.message;
  }
  return class extends WorkerEntrypoint implements ContractWorker {
    refusal(): string | undefined {
      return refusal;
    }
    document(json: Uint8Array): ReturnType<Engine['document']> {
      return engine.document(json);
    }
    async streamed(json: ReadableStream<Uint8Array>, size: number): Promise<Violation[]> {
      const bytes = new Uint8Array(size);
      let length = 0;
      for await (const chunk of json) {
        bytes.set(chunk, length);
        length += chunk.length;
      }
      if (length < size) throw new Error('The document was cut short');
      return engine.document(bytes);
    }
    records(ndjson: Uint8Array, limit: number): ReturnType<Engine['records']> {
      return engine.records(ndjson, limit);
    }
  };
}
