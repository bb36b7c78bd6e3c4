import { md5Base64, sha256Hex } from '#hashes';
import { SERVICE_VERSION } from '../../src/lake/sas.ts';

export { IdleCoordinator } from './idle-coordinator.js';

const STREAM = 'github/event';
const GATHER_MS = 40;

interface Env {
  readonly LAKE_SAS_URL: string;
  readonly COORDINATOR: { getByName(name: string): { call(...args: unknown[]): Promise<object> } };
}

let outcomes: object[] = [];

/** As the gateway does, it confirms the writes of 40 ms in one call. */
async function confirm(env: Env, outcome: object): Promise<void> {
  if (outcomes.push(outcome) > 1) return;
  await new Promise((resolve) => setTimeout(resolve, GATHER_MS));
  const gathered = outcomes;
  outcomes = [];
  await env.COORDINATOR.getByName(STREAM).call(STREAM, 'confirm', [gathered]);
}

/**
 * The forwarder, with only the calls into the runtime that a safe write needs: two hashes, the
 * metadata, a time limit, the two calls to the coordinator and a log line. It has no router or key
 * check, and never reads the JSON.
 */
export default {
  async fetch(request: Request, env: Env, context: ExecutionContext): Promise<Response> {
    const id = request.headers.get('x-request-id') ?? '';
    const path = `raw/${STREAM}/${id}.json`;
    const body = new Uint8Array(await request.arrayBuffer());
    const digest = `sha256:${await sha256Hex(body)}`;
    const received = new Date().toISOString();
    const expected = env.COORDINATOR.getByName(STREAM).call(STREAM, 'expect', [{ path, received }]);
    const { status } = await fetch(env.LAKE_SAS_URL.replace('?', `/${path}?`), {
      method: 'PUT',
      headers: {
        'content-md5': await md5Base64(body),
        'content-type': 'application/json',
        'if-none-match': '*',
        'x-ms-blob-type': 'BlockBlob',
        'x-ms-meta-digest': digest,
        'x-ms-meta-form': '1',
        'x-ms-meta-id': id,
        'x-ms-meta-key': 'producer',
        'x-ms-meta-received': received,
        'x-ms-meta-write': crypto.randomUUID(),
        'x-ms-version': SERVICE_VERSION,
      },
      body,
      signal: AbortSignal.timeout(2200),
    });
    const { result: ticket } = (await expected) as { result: string };
    context.waitUntil(confirm(env, { ticket, event: { path, id, digest, received } }));
    console.log(JSON.stringify({ id, bytes: body.length, status }));
    return Response.json({ path, digest }, { status });
  },
};
