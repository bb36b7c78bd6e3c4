import { WorkflowEntrypoint, type WorkflowEvent, type WorkflowStep } from 'cloudflare:workers';
import { LakegateError } from '../../base/errors/error.ts';
import { loggable } from '../../base/errors/loggable.ts';
import { retryBinding } from '../../base/errors/retry-binding.ts';
import { sha256 } from '../../lake/digest.ts';
import type { Advance, JobKind, Progress, Runtime } from '../../pipeline/runtime.ts';
import type { Env } from './env.ts';
import { withPatience } from './patience.ts';

const JOBS: Record<JobKind, () => Promise<{ advance: Advance }>> = {
  batch: () => import('../../sources/batches/job.ts'),
  copy: () => import('../../sources/uploads/copy-job.ts'),
  compaction: () => import('../../consumers/query/job.ts'),
  retention: () => import('../../consumers/retention/job.ts'),
  pull: () => import('../../sources/pulls/job.ts'),
};

/** A Workflow instance is limited in steps and subrequests, so a long job goes on in a new one. */
const STEPS_PER_INSTANCE = 200;

const STEP = {
  retries: { limit: 8, delay: '2 seconds', backoff: 'exponential' },
  timeout: '10 minutes',
} as const;

interface Job {
  readonly kind: JobKind;
  readonly id: string;
}

export function requireJobs({ JOBS: jobs }: Env): Workflow {
  if (jobs !== undefined) return jobs;
  throw new LakegateError('not_configured', 'Add the Workflow binding JOBS to wrangler.toml.');
}

export async function startJob(env: Env, kind: JobKind, id: string, attempt = ''): Promise<void> {
  const jobs = requireJobs(env);
  const instance = `${kind}-${sha256(`${id}\n${attempt}`).slice(0, 32)}`;
  const params: Job = { kind, id };
  // Unlike `create`, this passes over an instance that exists already. Miniflare's stand-in for it
  // leaves its result undisposed, which workerd warns of in local runs.
  await retryBinding(() => jobs.createBatch([{ id: instance, params }]));
}

export function jobsClass(runtimeOf: (env: Env) => Runtime): typeof WorkflowEntrypoint<Env, Job> {
  return class Jobs extends WorkflowEntrypoint<Env, Job> {
    override async run(event: WorkflowEvent<Job>, step: WorkflowStep): Promise<void> {
      const { kind, id } = event.payload;
      for (let count = 0; count < STEPS_PER_INSTANCE; count++) {
        const progress = await step.do(`step ${count}`, STEP, () => this.#advance(event.payload));
        if (progress.done) return;
        if (progress.waitMs) await step.sleep(`wait ${count}`, progress.waitMs);
      }
      await step.do('hand over', STEP, () => startJob(this.env, kind, id, event.instanceId));
    }

    async #advance({ kind, id }: Job): Promise<Progress> {
      try {
        const { advance } = await JOBS[kind]();
        const runtime = withPatience(runtimeOf(this.env));
        return await advance(runtime, id, (work) => this.ctx.waitUntil(work));
      } catch (thrown) {
        const facts = loggable(thrown);
        console.log(JSON.stringify({ job: kind, id, ...facts }));
        // Cloudflare stores and shows a step's error, so it gets no more than the log does.
        throw new Error(facts.code);
      }
    }
  };
}
