// The gateway's entry in the fault run. With STORM set, its Durable Objects meet the faults that
// Cloudflare warns of, and it logs each one. It knows nothing of what they keep in storage.

import { env } from 'cloudflare:workers';
import { AsyncLocalStorage } from 'node:async_hooks';
import handler, * as plain from './app/index.js';

const HOUR_MS = 3_600_000;

const counts = new Map();

/** True `length` times in a row, once in `every` times. The first comes early, as a life is short. */
function isInjected(fault, every, length = 1) {
  if (!env.STORM) return false;
  const count = counts.get(fault) ?? every - 1 - (Number(env.STORM) % 4);
  counts.set(fault, count + 1);
  const isNow = count >= every && count % every < length;
  if (isNow) console.log(`injected: ${fault}`);
  return isNow;
}

const running = new AsyncLocalStorage();
const WRITES_A_DEATH = { coordinator: 12, runner: 50, shard: 12 };

const { fetch } = globalThis;
globalThis.fetch = async (url, init) => {
  if (init?.method !== 'PUT') return fetch(url, init);
  // By this the proxy sees two gateways race.
  const headers = new Headers(init.headers);
  headers.set('user-agent', env.GATEWAY);
  const response = await fetch(url, { ...init, headers });
  const { kind, ctx } = running.getStore() ?? {};
  if (kind && response.ok && isInjected(`${kind} killed after a write`, WRITES_A_DEATH[kind])) {
    ctx.abort('Killed by the fault run.');
  }
  return response;
};

/** A shard summarizes its segments after an hour, which no run lasts. Here that takes a second. */
function hurryAlarms(storage) {
  const setAlarm = storage.setAlarm.bind(storage);
  storage.setAlarm = (time) => {
    const now = Date.now();
    return setAlarm(time <= now + HOUR_MS ? Math.min(time, now + 1000) : time);
  };
}

function faulty(Plain, kind) {
  class Faulty extends Plain {
    constructor(ctx, bindings) {
      super(ctx, bindings);
      if (env.STORM && kind === 'shard') hurryAlarms(ctx.storage);
    }
  }
  const wrapCall = (call) =>
    async function (...args) {
      // An outage outlasts a caller's own retries, when the calls are few.
      if (isInjected('call refused', 60) || isInjected('calls refused in a row', 400, 6)) {
        throw new Error('Refused by the fault run.');
      }
      const answer = await running.run({ kind, ctx: this.ctx }, () => call.apply(this, args));
      if (isInjected('reply of a call lost', 47)) throw new Error('Lost by the fault run.');
      return answer;
    };
  const wrapAlarm = (alarm) =>
    async function () {
      const ring = () => running.run({ kind, ctx: this.ctx }, () => alarm.call(this));
      if (isInjected(`${kind}'s alarm lost`, 19)) return;
      if (!isInjected(`${kind}'s alarm repeated`, 5)) return ring();
      await Promise.all([ring(), ring()]);
      await ring();
    };
  for (const name of Object.getOwnPropertyNames(Plain.prototype)) {
    if (name === 'constructor') continue;
    Faulty.prototype[name] = (name === 'alarm' ? wrapAlarm : wrapCall)(Plain.prototype[name]);
  }
  return Faulty;
}

export default handler;
export const Coordinator = faulty(plain.Coordinator, 'coordinator');
export const JobRunner = faulty(plain.JobRunner, 'runner');
export const EventShard = faulty(plain.EventShard, 'shard');
export const Catalog = faulty(plain.Catalog, 'catalog');
