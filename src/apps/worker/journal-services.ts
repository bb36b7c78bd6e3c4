import { wakeSinks } from '../../consumers/sinks/wake.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Config } from '../../operations/config/schema.ts';
import type { Pipeline } from '../../pipeline/submission.ts';
import { Hints } from '../../stream/hints.ts';
import { Journal } from '../../stream/journal.ts';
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
