import { vi } from 'vitest';
import { configSchema } from '../../src/operations/config/schema.ts';
import { runtimeOn } from '../support/batches.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { Invocation, metered, simulated, simulateTime } from './simulation.ts';

export const range = (count: number) => Array.from({ length: count }, (_, n) => n);

function memoryBucket() {
  const objects = new Map();
  return {
    objects,
    put: (key, body, { customMetadata }) =>
      objects.set(key, { key, size: body.length, customMetadata, bytes: () => body }),
    get: (key) => objects.get(key) ?? null,
    delete: (key) => void objects.delete(key),
    // With metadata, R2 sends pages of about a hundred.
    list({ startAfter = '', cursor = startAfter }) {
      const keys = [...objects.keys()].filter((key) => key > cursor).sort();
      const page = keys.slice(0, 100).map((key) => objects.get(key));
      return { objects: page, truncated: keys.length > 100, cursor: keys[99] };
    },
  };
}

/** A Worker's services with every binding, on a simulated clock. */
export function deployment(settings: object = {}, lake = memoryLake()) {
  simulateTime();
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  log.mockClear();
  const config = configSchema.parse(settings);
  const bucket = memoryBucket();
  const jobs: string[] = [];

  /** Each isolate has caches of its own, and serves one invocation at a time. */
  function isolate() {
    let current: Invocation;
    const own = metered(lake, () => current);
    const env = {
      SPOOL: metered(bucket, () => current),
      CATALOG: { getByName: () => metered({ checkIfDue: () => ({}) }, () => current) },
    };
    const now = () => new Date();
    const services = {
      ...runtimeOn(own),
      ...{ config, env, now, lakeSecrets: { sasUrls: [] } },
      resumeJob: () => current.subrequest(() => {}),
      startJob: (kind) => current.subrequest(() => jobs.push(kind)),
    };
    return async (handler) => {
      current = new Invocation();
      const began = Date.now();
      await handler(services);
      const { subrequests, longestWaitMs } = current;
      return { subrequests, longestWaitMs, seconds: (Date.now() - began) / 1000 };
    };
  }

  return {
    ...{ lake, bucket, jobs, isolate },
    /** Reaches the same lake and bucket at no cost, to set a scene. */
    direct: { ...runtimeOn(lake), config, env: { SPOOL: bucket } },
    invoke: (handler) => simulated(isolate()(handler)),
    failures: () => log.mock.calls.map(([line]) => JSON.parse(line)).filter(({ code }) => code),
  };
}
