import { waitUntil } from 'cloudflare:workers';
import { type Connection, connect } from '../../src/lake/connect.ts';
import { readLakeSecrets } from '../../src/lake/credentials/secrets.ts';
import { BlobChanged } from '../../src/lake/errors.ts';
import { fromWire, toWire } from './wire.ts';

const connections = new Map<string, Connection>();

async function call({ id, secrets, method, args }) {
  if (!connections.has(id)) connections.set(id, connect(readLakeSecrets(secrets), waitUntil));
  const { lake, signer } = connections.get(id) as Connection;
  const result = await (method === 'blobUrl' ? signer : lake)[method](...args);
  if (method === 'readInto') return args[2];
  if (!result?.body) return result;
  return { ...result, body: new Uint8Array(await new Response(result.body).arrayBuffer()) };
}

export default {
  async fetch(request: Request) {
    const outcome = await call(fromWire(await request.text())).then(
      (result) => ({ result }),
      (error) => ({
        error: { code: error.code, message: error.message, changed: error instanceof BlobChanged },
      })
    );
    return new Response(toWire(outcome));
  },
};
