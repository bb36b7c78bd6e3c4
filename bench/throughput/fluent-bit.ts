import { FLUENT_BIT, startFluentBit } from '../support/fluent-bit.ts';
import { type Contender, REQUESTS } from './contenders.ts';

function fluentBit(storage: 'memory' | 'filesystem', promise: string): Contender {
  return {
    name: `${FLUENT_BIT}, ${storage} buffer`,
    promise,
    // With fewer, the run could end before the first flush.
    requests: 5 * REQUESTS,
    appendsLines: true,
    async start(sasUrl, azurite) {
      const { url, stop } = await startFluentBit(sasUrl, azurite, {
        service: storage === 'filesystem' ? { 'storage.path': 'chunks' } : {},
        input: { 'storage.type': storage },
      });
      return { urlFor: () => `${url}/github`, stop };
    },
  };
}

/** Empty without the program. */
export const fluentBits: Contender[] = FLUENT_BIT
  ? [
      fluentBit('memory', 'Parsed; in its memory'),
      fluentBit('filesystem', 'Parsed; in a local file, not synced'),
    ]
  : [];
