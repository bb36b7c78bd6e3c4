import type { Azurite } from '../../src/apps/cli/dev/azurite.ts';
import { Child } from '../../src/apps/cli/dev/child.ts';
import { measuredGateway } from '../support/workerd.ts';

export const SECRET = 'bench-webhook-secret';

export interface Running {
  readonly method?: 'PUT';
  readonly headers?: Record<string, string>;
  urlFor(id: string): string;
  stop(): Promise<void>;
}

export interface Contender {
  readonly name: string;
  /** What it has done with a payload when it answers 2xx. */
  readonly promise: string;
  readonly requests: number;
  /** It stores a payload as a line of a shared blob, and not as a blob. */
  readonly appendsLines?: boolean;
  /** It writes under `raw/` in this container. */
  start(sasUrl: string, azurite: Azurite): Promise<Running>;
}

/** Azurite slows down as it fills, so all that are fast enough write the same number of blobs. */
export const REQUESTS = 2000;

export const azuriteAlone: Contender = {
  name: 'Azurite alone',
  promise: 'In the lake, as sent',
  requests: REQUESTS,
  start: async (sasUrl) => ({
    method: 'PUT',
    headers: { 'x-ms-blob-type': 'BlockBlob', 'if-none-match': '*' },
    urlFor: (id) => sasUrl.replace('?', `/raw/${id}.json?`),
    stop: async () => {},
  }),
};

export const lakegate: Contender = {
  name: 'Lakegate',
  promise: 'Signature checked; in the lake once, in canonical form',
  requests: REQUESTS,
  async start(sasUrl) {
    const sources = { github: { webhook: { preset: 'github', secrets: ['SECRET'] } } };
    const options = { config: { sources }, env: { SECRET } };
    const { url, stop } = await measuredGateway(sasUrl, options);
    return { urlFor: () => `${url}/webhooks/github`, stop };
  },
};

export const prettierSubprocess: Contender = {
  name: 'Node, Prettier as a subprocess',
  promise: 'In the lake once, formatted',
  requests: 100,
  async start(sasUrl) {
    const server = new Child('The Prettier server', {
      script: 'bench/throughput/prettier-server.ts',
      args: [],
      env: { LAKE_SAS_URL: sasUrl, NODE_OPTIONS: '--import tsx' },
    });
    const [, url] = await server.printed(/listens on (\S+)/);
    return { urlFor: () => url as string, stop: () => server.stop() };
  },
};
