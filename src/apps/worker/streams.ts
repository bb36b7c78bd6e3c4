import { DurableObject } from 'cloudflare:workers';
import { Invocation } from '../../base/invocation.ts';
import { followersOf } from '../../consumers/followers.ts';
import { sha256 } from '../../lake/digest.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { type Notice, NoticeBoard } from '../../pipeline/suppression/notice.ts';
import { Catalog } from '../../stream/catalog.ts';
import { Coordinator } from '../../stream/coordinator.ts';
import type { CoordinatorCalls } from '../../stream/journal.ts';
import { Opening } from '../../stream/opening.ts';
import { type Answer, answerOf } from './durable-objects.ts';
import type { Env } from './env.ts';
import { type CatalogObject, type CoordinatorObject, callCatalog } from './stream-calls.ts';

type RuntimeOf = (env: Env) => Runtime;

export function coordinatorClass(runtimeOf: RuntimeOf): typeof DurableObject<Env> {
  return class StreamCoordinator extends DurableObject<Env> implements CoordinatorObject {
    #parts: { coordinator: Coordinator; opening: Opening } | undefined;
    /** A request may be waiting for it, so it gives up on the lake as soon as one does. */
    readonly #invocation = new Invocation('request');

    call(stream: Stream, name: keyof CoordinatorCalls, args: unknown[]): Promise<Answer<unknown>> {
      const { coordinator, opening } = this.#partsOf(stream);
      const answer = (work: () => unknown): Promise<Answer<unknown>> =>
        answerOf(() => this.#invocation.run(work));
      if (name === 'open') {
        return answer(() => (coordinator.hasCommits ? undefined : opening.open(args[0] as string)));
      }
      // An alarm is not told the object's name.
      const { kv } = this.ctx.storage;
      if (kv.get('stream') === undefined) kv.put('stream', stream);
      return answer(() => Reflect.apply(coordinator[name], coordinator, args));
    }

    override async alarm(): Promise<void> {
      const stream = this.ctx.storage.kv.get<Stream>('stream');
      if (stream) await this.#invocation.run(() => this.#partsOf(stream).coordinator.alarm());
    }

    #partsOf(stream: Stream): { coordinator: Coordinator; opening: Opening } {
      const { storage } = this.ctx;
      this.#parts ??= {
        coordinator: new Coordinator(stream, storage, () => {
          const { lake, config, contracts, startJob } = runtimeOf(this.env);
          return {
            lake,
            startJob,
            followers: followersOf(config, stream, contracts.builtInVersions),
          };
        }),
        opening: new Opening(stream, storage.kv, () => ({
          ...runtimeOf(this.env),
          count: (opener, limit) =>
            callCatalog(this.env, (catalog) => catalog.countNewStream(opener, limit)),
        })),
      };
      return this.#parts;
    }
  };
}

export function catalogClass(runtimeOf: RuntimeOf): typeof DurableObject<Env> {
  return class StreamCatalog extends DurableObject<Env> implements CatalogObject {
    readonly #catalog = new Catalog(this.ctx.storage.kv);
    readonly #board = new NoticeBoard(this.ctx.storage.kv);

    suppressions(isChanged: boolean): Promise<Answer<Notice>> {
      return answerOf(() => this.#board.ask(runtimeOf(this.env).lake, isChanged));
    }

    countNewStream(opener: string, limit: number): Promise<Answer<number | undefined>> {
      return answerOf(() => this.#catalog.countNewStream(opener, limit));
    }

    checkIfDue(time: number): Promise<Answer<void>> {
      return answerOf(async () => {
        const runtime = runtimeOf(this.env);
        await this.#catalog.noteSensitive(runtime, runtime.config);
        const settings = sha256(
          JSON.stringify(runtime.config.streams) + runtime.contracts.builtInVersions
        );
        return this.#catalog.checkIfDue(runtime, time, settings);
      });
    }
  };
}
