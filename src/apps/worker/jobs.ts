import { DurableObject } from 'cloudflare:workers';
import type { Job, JobKind, Jobs } from '../../operations/jobs/job.ts';
import { Runner } from '../../operations/jobs/runner.ts';
import type { Advance, Runtime } from '../../pipeline/runtime.ts';
import { callObject, type Env } from './env.ts';

const JOBS: Record<JobKind, () => Promise<{ advance: Advance }>> = {
  batch: () => import('../../sources/batches/job.ts'),
  copy: () => import('../../sources/uploads/copy-job.ts'),
  compaction: () => import('../../consumers/query/job.ts'),
  retention: () => import('../../consumers/retention/job.ts'),
  pull: () => import('../../sources/pulls/job.ts'),
};

type RunnerCalls = Pick<Runner, 'start' | 'awaitStep'>;

export function jobsIn(env: Env): Jobs {
  const call = <Result>(job: Job, ask: (runner: RunnerCalls) => Promise<Result>): Promise<Result> =>
    callObject(env, 'JOB_RUNNER', `${job.kind} ${job.id}`, ask);
  return {
    startJob: (kind, id, at) =>
      call({ kind, id }, (runner) => runner.start({ kind, id }, at?.getTime())),
    awaitStep: async (kind, id) =>
      new Date(await call({ kind, id }, (runner) => runner.awaitStep())),
  };
}

export function jobRunnerClass(runtimeOf: (env: Env) => Runtime): typeof DurableObject<Env> {
  return class JobRunner extends DurableObject<Env> implements RunnerCalls {
    readonly #runner = new Runner(this.ctx.storage, async ({ kind, id }) => {
      const { advance } = await JOBS[kind]();
      return advance(runtimeOf(this.env), id, (work) => this.ctx.waitUntil(work));
    });

    start(job: Job, at?: number): Promise<void> {
      return this.#runner.start(job, at);
    }

    awaitStep(): Promise<number> {
      return this.#runner.awaitStep();
    }

    override alarm(): Promise<void> {
      return this.#runner.alarm();
    }
  };
}
