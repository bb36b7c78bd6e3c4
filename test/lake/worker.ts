import { type LakeServices, lakeServices } from '../../src/apps/worker/lake-services.ts';
import { BlobChanged } from '../../src/lake/errors.ts';
import { fromWire, toWire } from './wire.ts';

const connections = new Map<string, LakeServices>();

async function call({ id, secrets, method, args }) {
  if (!connections.has(id)) connections.set(id, lakeServices(secrets));
  const { lake, signer } = connections.get(id) as LakeServices;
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
