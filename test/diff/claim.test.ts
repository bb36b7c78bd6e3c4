import { Context } from 'hono';
import { expect, test } from 'vitest';
import type { Call } from '../../src/apps/http/route.ts';
import { diffRoutes } from '../../src/apps/http/routes/diffs.ts';
import { MemoryBudget } from '../../src/base/memory.ts';
import { yamlWorkingBytes } from '../../src/formats/yaml/limits.ts';

test('pasted YAML claims all that decoding it can take', async () => {
  const side = { text: '- item\n'.repeat(60_000), contentType: 'application/yaml' };
  const call = {
    c: new Context(new Request('http://localhost/diff')),
    services: { memory: new MemoryBudget() },
    body: { from: side, to: side },
    background: () => {},
    reserveWithBody: async (bytes: number) => {
      if (bytes >= yamlWorkingBytes(side.text.length)) throw new Error('No room');
    },
  };
  const route = diffRoutes.find(({ method }) => method === 'post');
  await expect(route.handle(call as unknown as Call)).rejects.toThrow('No room');
});
