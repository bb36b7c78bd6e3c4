import type { Config } from '../config/schema.ts';
import type { Pipeline } from '../ingest/submission.ts';
import { Hints } from '../journal/hints.ts';
import { Journal } from '../journal/journal.ts';
import type { Lake } from '../lake/lake.ts';
import { wakeSinks } from '../sinks/wake.ts';
import type { Env } from './env.ts';

export type JournalServices = Pick<Pipeline, 'hints'> & { readonly journal: Journal };

/** With no EVENTS queue, the sweep alone fills the journal. */
export function journalServices(lake: Lake, config: Config, env: Env): JournalServices {
  return {
    journal: new Journal(
      lake,
      () => new Date(),
      (stream) => wakeSinks(env, config, stream)
    ),
    hints: env.EVENTS && new Hints(async (message) => env.EVENTS?.send(message)),
  };
}
