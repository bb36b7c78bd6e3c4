import { Keys } from '../../src/operations/access/keys.ts';
import { KeyLog } from '../../src/operations/access/store/log.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { runtimeOn } from './batches.ts';
import type { Gateway } from './gateway.ts';

/**
 * A runtime in this process on a gateway's lake, whose clock a test can put ahead. The jobs that it
 * starts run in the gateway.
 */
export function runtimeBeside(
  { lake, runtime }: Pick<Gateway, 'lake' | 'runtime'>,
  { config = {}, minutesAhead = 0 } = {}
) {
  const own = runtimeOn(lake);
  own.clock.ahead = minutesAhead * 60_000;
  const startJob = async (kind: string, id: string) => {
    const runners = await runtime.getDurableObjectNamespace('JOB_RUNNER');
    await runners.get(runners.idFromName(`${kind} ${id}`)).start({ kind, id });
  };
  const keys = new Keys(new KeyLog(lake), 1000);
  return { ...own, config: configSchema.parse(config), keys, startJob };
}
