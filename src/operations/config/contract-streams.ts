import { fillIn, streamsMatching } from '../../contracts/names.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Config } from './schema.ts';
import { settingsOf } from './stream-settings.ts';

/** Whether this file is the contract of a stream, or of a pattern's streams unless they have their own. */
export function usesFile(config: Config, stream: string, file: string): boolean {
  const template = settingsOf(config, stream as Stream).contract?.file ?? '';
  return fillIn(template, stream as Stream) === file;
}

/** The streams, or patterns, that the configuration gives this contract file. */
export function streamsUsing(config: Config, file: string): string[] {
  const named = Object.keys(config.streams).flatMap((pattern) => {
    const template = settingsOf(config, pattern as Stream).contract?.file;
    return template ? streamsMatching(pattern, template, file) : [];
  });
  return [...new Set(named)].filter((stream) => usesFile(config, stream, file));
}
