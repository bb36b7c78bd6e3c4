import { get } from './client.ts';
import { type Load, useLoad } from './load.ts';
import type { Page } from './pages.ts';

async function listStreams(signal: AbortSignal): Promise<string[]> {
  const { items } = await get<Page<{ stream: string }>>('/streams', signal);
  return items.map(({ stream }) => stream);
}

export const useStreams = (): Load<string[]> => useLoad('streams', listStreams);

export const streamOfPath = (path: string): string => path.split('/').slice(1, 3).join('/');
