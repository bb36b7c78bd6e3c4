import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import type { Profiler } from 'node:inspector';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { fetch } from 'miniflare';
import { markdownTable } from './measure.ts';

const SAMPLE_MICROSECONDS = 250;
const TOP = 40;

/** Samples the Worker that was started with this `inspectorPort`, while `work` runs. */
export async function profiled(
  inspectorPort: number,
  work: () => Promise<unknown>
): Promise<Profiler.Profile> {
  const url = `http://127.0.0.1:${inspectorPort}/core:user:`;
  const { webSocket } = await fetch(url, { headers: { upgrade: 'websocket' } });
  if (!webSocket) throw new Error("workerd's inspector did not answer.");
  webSocket.accept();
  let count = 0;
  const ask = async (method: string, params = {}) => {
    webSocket.send(JSON.stringify({ id: ++count, method, params }));
    for (;;) {
      const [{ data }] = await once(webSocket, 'message');
      const { id, result, error } = JSON.parse(data);
      if (error) throw new Error(`${method}: ${error.message}`);
      if (id === count) return result;
    }
  };
  await ask('Profiler.enable');
  await ask('Profiler.setSamplingInterval', { interval: SAMPLE_MICROSECONDS });
  await ask('Profiler.start');
  await work();
  const { profile } = await ask('Profiler.stop');
  webSocket.close();
  return profile;
}

/** Saves it for Chrome's DevTools, and lists the functions with the most samples of their own. */
export function describeProfile(name: string, profile: Profiler.Profile): string {
  const file = join(tmpdir(), `lakegate-${name}.cpuprofile`);
  writeFileSync(file, JSON.stringify(profile));
  const nodes = new Map(profile.nodes.map((node) => [node.id, node]));
  const own = new Map<string, number>();
  const within = new Map<string, number>();
  const visit = (id: number, callers: string[]): number => {
    const { callFrame, hitCount = 0, children = [] } = nodes.get(id) as Profiler.ProfileNode;
    const { functionName, url, lineNumber, columnNumber } = callFrame;
    const place = url && ` ${basename(url)}:${lineNumber + 1}:${columnNumber + 1}`;
    const key = (functionName || '(anonymous)') + place;
    const hits = children.reduce((sum, child) => sum + visit(child, [...callers, key]), hitCount);
    own.set(key, (own.get(key) ?? 0) + hitCount);
    if (!callers.includes(key)) within.set(key, (within.get(key) ?? 0) + hits);
    return hits;
  };
  const total = visit(profile.nodes[0]?.id as number, []);
  const share = (hits = 0): string => ((100 * hits) / total).toFixed(1);
  const rows = [...own]
    .sort(([, a], [, b]) => b - a)
    .slice(0, TOP)
    .map(([key, hits]) => [key, share(hits), share(within.get(key))]);
  const table = markdownTable(['Function', 'Own samples, %', 'With its callees, %'], rows);
  return `${table}\n\nThe profile, of ${total} samples, is in ${file}`;
}
