import { matchesStream, type Stream } from '../../lake/stream.ts';
import type { Config, StreamSettings } from './schema.ts';

/** Each setting comes from the narrowest pattern that has it: `shop/orders`, `shop/*`, then `*`. */
export function settingsOf(config: Config, stream: Stream): StreamSettings {
  return Object.keys(config.streams)
    .filter((pattern) => matchesStream(pattern, stream))
    .sort((a, b) => narrowness(a) - narrowness(b))
    .reduce((wider, pattern) => overlaid(wider, config.streams[pattern] ?? {}), {});
}

function narrowness(pattern: string): number {
  return pattern.includes('*') ? pattern.replaceAll('*', '').length : Number.MAX_SAFE_INTEGER;
}

/** A narrower entry must not switch off, unnoticed, a wider one's contract. */
function overlaid(wider: StreamSettings, narrower: StreamSettings): StreamSettings {
  const settings = { ...wider, ...narrower };
  if (wider.xml && narrower.xml) settings.xml = { ...wider.xml, ...narrower.xml };
  if (wider.csv && narrower.csv) settings.csv = { ...wider.csv, ...narrower.csv };
  if (wider.events && narrower.events) settings.events = { ...wider.events, ...narrower.events };
  if (wider.contract && narrower.contract) {
    const { file, subject } = narrower.contract;
    const inherited = file || subject ? { mode: wider.contract.mode } : wider.contract;
    settings.contract = { ...inherited, ...narrower.contract };
  }
  return settings;
}
