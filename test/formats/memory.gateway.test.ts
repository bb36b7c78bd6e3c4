import { once } from 'node:events';
import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { ADMIN_KEY, startGateway } from '../support/gateway.ts';
import { ISOLATE_LIMIT_MB, MemoryMeter } from '../support/memory.ts';
import { registerSchema } from '../support/registry.ts';
import { largest, protobuf, setting } from './largest.ts';

// /canonicalize does all that /ingest does but the write, which a busy machine could make time out.
test.each(Object.entries(largest))(
  'the largest %s fits an isolate',
  async (_, { make, type = 'application/json', stream = 'any', isChunked, isHeavy }) => {
    const meter = new MemoryMeter();
    const gateway = await startGateway({ ...setting, meter });
    onTestFinished(() => gateway.stop());
    await registerSchema(gateway, 'notes-value', protobuf, { schemaType: 'PROTOBUF' });
    // On a connection of its own: an idle one may close while a body is being made.
    const sent = request(`${gateway.url}/canonicalize?stream=big/${stream}`, {
      method: 'POST',
      agent: false,
      headers: {
        authorization: `Bearer ${ADMIN_KEY}`,
        'content-type': type,
        ...(isChunked && { 'transfer-encoding': 'chunked' }),
      },
    });
    const [answer] = await once(sent.end(make()), 'response');
    const { byteLength } = await buffer(answer);
    expect(answer.statusCode).toBe(200);
    const { totalMb } = await meter.peak();
    expect(totalMb).toBeGreaterThan(byteLength / 1e6);
    expect(totalMb).toBeLessThan(isHeavy ? ISOLATE_LIMIT_MB : 100);
  }
);
