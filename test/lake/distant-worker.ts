import { DurableObject } from 'cloudflare:workers';
import { Invocation } from '../../src/base/invocation.ts';
import { AzureLake } from '../../src/lake/azure-lake.ts';
import { fixedCredential } from '../../src/lake/credential.ts';

/** Makes so many calls at once, and tells which outcomes they had. */
async function callAll({ container, method, count, bytes = 1 }) {
  const lake = new AzureLake(fixedCredential({ container, query: 'sig=a' }));
  const body = new Uint8Array(bytes);
  const calls = {
    create: (path) => lake.create(path, body, { contentType: 'text/plain' }),
    read: (path) => lake.read(path),
    readInto: (path) => lake.readInto({ path, etag: '"1"' }, 0, body),
  };
  const outcomes = Array.from({ length: count }, (_, index) =>
    calls[method](`${bytes}/${index}`).then(
      () => 'done',
      (error) => error.code
    )
  );
  return [...new Set(await Promise.all(outcomes))].sort();
}

export class Shared extends DurableObject {
  readonly #invocation = new Invocation('request');

  callAll(order) {
    return this.#invocation.run(() => callAll(order));
  }
}

export default {
  async fetch(request: Request, env) {
    const order = await request.json();
    const ways = {
      handler: () => new Invocation('request').run(() => callAll(order)),
      object: () => env.SHARED.getByName('one').callAll(order),
      unqueued: () => callAll(order),
    };
    return Response.json(await ways[order.through ?? 'handler']());
  },
};
