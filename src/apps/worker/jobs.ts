import { DurableObject } from 'cloudflare:workers';
import type { Background } from '../../base/invocation.ts';
import { Invocation } from '../../base/invocation.ts';
import { withAllowance } from '../../base/memory.ts';
import { asJob, type Follow } from '../../consumers/followers.ts';
import type { Job, JobKind, Jobs, Progress } from '../../operations/jobs/job.ts';
import { Runner } from '../../operations/jobs/runner.ts';
import { Throttle } from '../../operations/jobs/throttle.ts';
import type { Advance } from '../../pipeline/runtime.ts';
import type { WithKeys } from '../../sources/uploads/revocation.ts';
import type { SpoolBinding } from '../../sources/webhooks/spool/spool.ts';
import { type Answer, answerOf, callObject } from './durable-objects.ts';
import type { Env } from './env.ts';

type Services = WithKeys & SpoolBinding;
type Step = (
  services: Services,
  id: string,
  background: Background,
  messages: readonly unknown[]
) => Promise<Progress>;

const JOBS: Record<JobKind, () => Promise<{ advance: Step }>> = {
  batch: () => import('../../sources/batches/job.ts'),
  copy: () => import('../../sources/uploads/copy-job.ts'),
  uploads: () => import('../../sources/uploads/ticket-job.ts'),
  spool: () => import('../../sources/webhooks/spool/drain.ts'),
  due: () => import('../../sources/batches/due.ts'),
  recovery: () => import('../../sources/recovery.ts'),
  metrics: () => import('../../operations/metrics/store.ts'),
  pull: () => import('../../sources/pulls/job.ts'),
  check: () => import('../../consumers/check.ts'),
  summary: () => import('../../stream/summaries.ts'),
  erasure: () => import('../../consumers/retention/erasure/steps.ts'),
  quarantine: () => import('../../consumers/retention/quarantine.ts'),
  suppression: () => import('../../consumers/retention/suppression/clean.ts'),
  unredacted: () => import('../../consumers/retention/unredacted.ts'),
  spills: () => import('../../consumers/diff/rows/spill.ts'),
  curated: () => import('../../consumers/tables/upgrade/aside.ts'),
  sink: follower('sink', () => import('../../consumers/sinks/follow/step.ts')),
  table: follower('table', () => import('../../consumers/tables/job.ts')),
  history: follower('history', () => import('../../consumers/history/update.ts')),
  retention: follower('retention', () => import('../../consumers/retention/run.ts')),
};

const throttle = new Throttle();

/** Only a sink has someone waiting for each commit. */
function follower(
  kind: JobKind,
  load: () => Promise<{ follow: Follow }>
): () => Promise<{ advance: Advance }> {
  return async () => {
    const step = asJob(kind, (await load()).follow);
    return { advance: kind === 'sink' ? step : (...args) => throttle.run(() => step(...args)) };
  };
}

interface RunnerCalls {
  start(job: Job, at?: number): Promise<Answer<void>>;
  send(job: Job, message: unknown, at: number): Promise<Answer<void>>;
  resume(job: Job): Promise<Answer<void>>;
  awaitStep(): Promise<Answer<number>>;
}

function callRunner<Result>(
  env: Env,
  { kind, id }: Job,
  ask: (runner: RunnerCalls) => Promise<Answer<Result>>
): Promise<Result> {
  return callObject(env, 'JOB_RUNNER', `${kind} ${id}`, ask);
}

export function sendToJob(env: Env, job: Job, message: unknown, at: number): Promise<void> {
  return callRunner(env, job, (runner) => runner.send(job, message, at));
}

export function jobsIn(env: Env): Jobs {
  return {
    startJob: (kind, id, at) =>
      callRunner(env, { kind, id }, (runner) => runner.start({ kind, id }, at?.getTime())),
    resumeJob: (kind, id) => callRunner(env, { kind, id }, (runner) => runner.resume({ kind, id })),
    awaitStep: async (kind, id) =>
      new Date(await callRunner(env, { kind, id }, (runner) => runner.awaitStep())),
  };
}

export function jobRunnerClass(runtimeOf: (env: Env) => Services): typeof DurableObject<Env> {
  return class JobRunner extends DurableObject<Env> implements RunnerCalls {
    readonly #invocation = new Invocation('background');
    readonly #runner = new Runner(this.ctx.storage, async ({ kind, id }, messages) => {
      const { advance } = await JOBS[kind]();
      const background: Background = (work) => this.ctx.waitUntil(work);
      // Most steps are small. Those that are not take their allowance once they know.
      return withAllowance(() => advance(runtimeOf(this.env), id, background, messages), 0);
    });

    start(job: Job, at?: number): Promise<Answer<void>> {
      return answerOf(() => this.#runner.start(job, at));
    }

    send(job: Job, message: unknown, at: number): Promise<Answer<void>> {
      return answerOf(() => this.#runner.send(job, message, at));
    }

    resume(job: Job): Promise<Answer<void>> {
      return answerOf(() => this.#runner.resume(job));
    }

    awaitStep(): Promise<Answer<number>> {
      return answerOf(() => this.#runner.awaitStep());
    }

    override alarm(): Promise<void> {
      return this.#invocation.run(() => this.#runner.alarm());
    }
  };
}
