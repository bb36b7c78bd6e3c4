import { LakegateError } from '../../base/errors/error.ts';
import type { Compile } from '../contract.ts';
import type { ContractWorker } from './isolate-entry.ts';

/** A call copies its arguments, so a larger document goes as a stream. */
const CHUNK_BYTES = 256 * 1024;

/** Compiles and runs each schema in a Worker of its own, which has no network and no bindings. */
export function isolatedCompile(env: { readonly LOADER?: WorkerLoader }): Compile {
  return async (schema) => {
    if (env.LOADER === undefined) {
      throw new LakegateError(
        'contract_unavailable',
        'Schemas from the registry need the Worker Loader binding LOADER in wrangler.toml.'
      );
    }
    const { isolateFor } = await import('./isolate-code.ts');
    const { validatorOver } = await import('./validator.ts');
    const { name, code } = isolateFor(schema);

    // A stub belongs to the request that made it, so each call asks for its own.
    const call = async <Result>(
      method: (worker: ContractWorker) => Result | Promise<Result>
    ): Promise<Result> => {
      try {
        return await method(
          env.LOADER?.get(name, code).getEntrypoint() as unknown as ContractWorker
        );
      } catch (cause) {
        const message = "The schema's Worker did not start or did not answer.";
        throw new LakegateError('contract_unavailable', message, { cause });
      }
    };

    const refusal = await call((worker) => worker.refusal());
    if (refusal !== undefined) throw new LakegateError('invalid_schema', refusal);
    return validatorOver(
      {
        document: (json) =>
          json.length > CHUNK_BYTES
            ? call((worker) => worker.streamed(chunksOf(json), json.length))
            : call((worker) => worker.document(alone(json))),
        records: (ndjson, limit) => call((worker) => worker.records(alone(ndjson), limit)),
      },
      schema
    );
  };
}

/** A call copies the whole buffer behind a view, whatever else is in it. */
function alone(bytes: Uint8Array): Uint8Array {
  return bytes.byteLength === bytes.buffer.byteLength ? bytes : new Uint8Array(bytes);
}

function chunksOf(bytes: Uint8Array): ReadableStream<Uint8Array> {
  let at = 0;
  return new ReadableStream({
    type: 'bytes',
    pull(controller): void {
      // A byte stream takes over the buffer that it is given.
      controller.enqueue(new Uint8Array(bytes.subarray(at, at + CHUNK_BYTES)));
      at += CHUNK_BYTES;
      if (at >= bytes.length) controller.close();
    },
  });
}
