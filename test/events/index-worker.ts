import { DurableObject } from 'cloudflare:workers';
import { IdIndex, sqlIndexStorage } from '../../src/stream/events/index/id-index.ts';
import { checkAgainstModel } from './index-model.ts';

export class Shard extends DurableObject {
  model(seed: number) {
    checkAgainstModel(sqlIndexStorage(this.ctx.storage), seed, 600);
    return this.ctx.storage.sql.exec('SELECT count(*) AS rows FROM blobs').one();
  }

  async wipe() {
    const index = new IdIndex(sqlIndexStorage(this.ctx.storage));
    const fingerprints = Uint32Array.from({ length: 60_000 }, (_, at) => Math.imul(at, 0x9e3779b1));
    const verdicts = () => [...new Set(index.classify(fingerprints))];
    index.add(999_999_999_999, 0, fingerprints);
    const before = verdicts();
    await this.ctx.storage.deleteAll();
    index.clear();
    const after = verdicts();
    index.add(1, 0, fingerprints);
    return [before, after, verdicts()];
  }
}

export default {
  async fetch(request: Request, env) {
    const [, method, seed] = new URL(request.url).pathname.split('/');
    try {
      return Response.json(await env.SHARD.getByName(request.url)[method](Number(seed)));
    } catch (error) {
      return Response.json(String(error));
    }
  },
};
