// A stream with sinks of records, driven from this process.

import { sinkRoutes } from '../../src/apps/http/routes/sinks.ts';
import { follow } from '../../src/consumers/sinks/follow/step.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { runtimeOn, STREAM } from '../support/batches.ts';
import { goesOn, stepOf } from '../support/journal.ts';
import { memoryLake } from '../support/memory-lake.ts';
import type { TestSink } from '../support/sinks.ts';

export const lines = (records: object[]) =>
  records.map((each) => `${JSON.stringify(each)}\n`).join('');

export function streamInto(stores: Record<string, TestSink>, first: object) {
  const secret = (name: string) => Object.values(stores[name.slice(2).toLowerCase()].env)[0];
  const runtime = { ...runtimeOn(memoryLake()), secret };
  const sinks = Object.fromEntries(
    Object.entries(stores).map(([name, { settings }]) => {
      const named = { ['sasUrl' in settings ? 'sasUrl' : 'connection']: `S_${name.toUpperCase()}` };
      return [name, { ...settings, ...named, timeoutSeconds: 30 }];
    })
  );
  const configure = (settings: object) => {
    const stream = { deliver: Object.keys(stores), supersede: false, ...settings };
    runtime.config = configSchema.parse({ sinks, streams: { [STREAM]: stream } });
  };
  configure(first);

  const [source, type] = STREAM.split('/');
  const get = async (path: string, query: object, key?: string) => {
    const params = { source, type, key };
    const c = { req: { param: (name?: string) => (name ? params[name] : params) } };
    const { handle } = sinkRoutes.find((route) => route.path === path);
    return (await handle({ services: runtime, c, query })).json();
  };
  const step = (sink: string) => stepOf(follow, runtime, STREAM, sink);
  return {
    runtime,
    configure,
    step,
    /** Does what is due, and leaves what must wait. */
    async deliver(names = Object.keys(stores)) {
      for (const name of names) while (goesOn(await step(name)));
    },
    /** By key, as `GET /records` lists them. */
    async records(sink = Object.keys(stores)[0], limit = 1000) {
      const all: Record<string, object> = {};
      let cursor: string | undefined;
      do {
        const page = await get('/records/{source}/{type}', { sink, limit, cursor });
        for (const { key, record } of page.items) all[key] = record;
        cursor = page.cursor;
      } while (cursor);
      return all;
    },
    record: (sink: string, key: string) =>
      get('/records/{source}/{type}/{key}', { sink }, key).then(
        ({ record }) => record,
        (thrown) => (thrown.code === 'not_found' ? undefined : Promise.reject(thrown))
      ),
  };
}
