import { Context } from 'hono';
import { expect, test } from 'vitest';
import type { Call } from '../../src/apps/http/route.ts';
import { diffRoutes } from '../../src/apps/http/routes/diffs.ts';
import { yamlWorkingBytes } from '../../src/formats/yaml/limits.ts';
import { withNoRoom } from '../support/claims.ts';

test('pasted YAML claims all that decoding it can take', async () => {
  const side = { text: '- item\n'.repeat(60_000), contentType: 'application/yaml' };
  const call = {
    c: new Context(new Request('http://localhost/diff')),
    body: { from: side, to: side },
    background: () => {},
  };
  const route = diffRoutes.find(({ method }) => method === 'post');
  const handle = async () => route.handle(call as unknown as Call);
  await expect(withNoRoom(handle, yamlWorkingBytes(side.text.length))).rejects.toThrow('No room');
});
