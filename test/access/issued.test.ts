import { expect, test } from 'vitest';
import { Authenticator } from '../../src/operations/access/authenticator.ts';
import { ADMIN } from '../../src/operations/access/caller.ts';
import { Keys } from '../../src/operations/access/keys.ts';
import { KeyLog } from '../../src/operations/access/store/log.ts';
import { memoryLake } from '../support/memory-lake.ts';

function isolate(lake = memoryLake()) {
  const log = new KeyLog(lake);
  const keys = new Keys(log, 1000);
  const callerOf = ({ key }) => new Authenticator('root', log).identify(key);
  const make = async (by, name: string, right = 'admin', streams = ['shop/*']) =>
    keys.create(by === ADMIN ? by : await callerOf(by), { name, streams, rights: [right] });
  const names = async () => namesOf((await keys.list(ADMIN, 1000)).items);
  return { lake, keys, callerOf, make, names };
}
const namesOf = (keys) => keys.map(({ name }) => name).sort();

test('an admin is followed through revoked and rotated keys, but not back in time', async () => {
  const { lake, keys, callerOf, make } = isolate();
  const leaked = await make(ADMIN, 'leaked');
  const peer = await make(ADMIN, 'peer');
  await make(peer, 'before', 'write');
  const middle = await make(leaked, 'middle');
  await make(middle, 'grandchild', 'write');
  expect(namesOf((await keys.revoke(ADMIN, middle.id)).issued)).toEqual(['grandchild']);
  await make(await keys.rotate(await callerOf(leaked), peer.id, 0), 'after', 'write');
  // Past a snapshot, which keeps nothing of a revoked key.
  for (let n = 0; n < 300; n++) await keys.revoke(ADMIN, (await make(ADMIN, 'x', 'read')).id);

  const cold = isolate(memoryLake(lake.blobs));
  const issued = ['after', 'grandchild', 'peer'];
  expect(namesOf(await cold.keys.issuedBy(ADMIN, leaked.id))).toEqual(issued);
  expect(namesOf((await cold.keys.revoke(ADMIN, leaked.id)).issued)).toEqual(issued);
  expect(await cold.names()).toEqual([...issued, 'before'].sort());
  expect(namesOf((await cold.keys.revoke(ADMIN, leaked.id, true)).issued)).toEqual(issued);
  expect(await isolate(memoryLake(lake.blobs)).names()).toEqual(['before']);
});

test('a key that is made at any moment of a cascade goes with it', async () => {
  for (let at = 1, requests = 1; requests >= at - 1; at++) {
    const other = isolate();
    const leaked = await other.make(ADMIN, 'leaked');
    const child = await other.make(leaked, 'child');
    requests = 0;
    const slow = memoryLake(other.lake.blobs, async () => {
      if (++requests === at) await other.make(child, 'late').catch(() => undefined);
    });
    await isolate(slow).keys.revoke(ADMIN, leaked.id, true);
    expect(await other.names()).toEqual([]);
  }
});

test('an admin can cascade from its own key, and learns nothing of a wider one', async () => {
  const { keys, callerOf, make, names } = isolate();
  const wide = await make(ADMIN, 'wide', 'admin', ['*']);
  const own = await make(wide, 'own');
  await make(own, 'till', 'write');
  await keys.revoke(ADMIN, wide.id);
  const caller = await callerOf(own);
  await expect(keys.issuedBy(caller, wide.id)).rejects.toMatchObject({ code: 'not_found' });
  await expect(keys.revoke(caller, wide.id, true)).rejects.toMatchObject({ code: 'not_found' });
  await keys.revoke(caller, own.id, true);
  expect(await names()).toEqual([]);
});

test('a history that cannot be read leaves the key revoked, and says what still works', async () => {
  const { lake, keys, make, names } = isolate();
  const leaked = await make(ADMIN, 'leaked');
  await make(leaked, 'child');
  lake.fails = (path) => path.endsWith('000001.json');
  await expect(keys.revoke(ADMIN, leaked.id, true)).rejects.toThrow('is revoked, but');
  expect(await names()).toEqual(['child']);
});
