import { describe, expect, test } from 'vitest';
import { replay } from '../../src/pipeline/quarantine/replay.ts';
import { selectEntries } from '../../src/pipeline/quarantine/select.ts';
import {
  CSV,
  deploy,
  everythingIn,
  JSON_TYPE,
  NDJSON,
  pathsUnder,
  scope,
  YAML,
} from '../ingest/rig.ts';
import { memoryLake } from '../support/memory-lake.ts';

const fields = { qty: { from: 'Menge', type: 'integer' } };
const mapped = (more: object = {}, others: object = {}) => ({
  settings: { mapping: { requests: true, fields, ...more }, ...others },
});
const textAt = (lake: ReturnType<typeof memoryLake>, path: string) =>
  Buffer.from(lake.blobs.get(path)?.bytes ?? []).toString();

const PAYLOADS = [
  [JSON_TYPE, '{"Menge":"3","note":"a"}'],
  [JSON_TYPE, '[{"Menge":"3","note":"a"},{"Menge":4}]'],
  [YAML, 'Menge: "3" # three\nnote: a\n---\nMenge: 4\n'],
  [NDJSON, '{"Menge":"3","note":"a"}\n{"Menge":4}\n'],
  [CSV, 'Menge,note\n3,a\n4,b\n'],
];

describe.each(PAYLOADS)('%s %j', (type, text) => {
  test('is not mapped, nor checked for its key, unless the mapping asks for that', async () => {
    const plain = await deploy().send(type, text);
    const settings = { mapping: { fields }, key: 'absent' };
    expect(await deploy(memoryLake(), { settings }).send(type, text)).toEqual(plain);
  });

  test('is mapped, and kept as it was sent', async () => {
    const lake = memoryLake();
    const { path, original } = await deploy(lake, mapped({ others: 'drop' })).send(type, text);
    expect(textAt(lake, path)).toMatch(/qty"?: ?3/);
    expect(textAt(lake, path)).not.toMatch(/Menge|note|three/);
    expect(textAt(lake, original)).toBe(text);
  });

  test.each([
    ['turned on', {}, mapped()],
    ['turned off', mapped(), {}],
    ['changed', mapped(), mapped({ others: 'drop' })],
    ['made to reject it', {}, mapped({}, { key: 'absent' })],
  ])('is known as a retry after the mapping is %s', async (_, before, after) => {
    const lake = memoryLake();
    const { path, digest } = await deploy(lake, before).send(type, text);
    const { send } = deploy(lake, after);
    expect(await send(type, text)).toMatchObject({ status: 'already_exists', path, digest });
    expect(pathsUnder(lake, 'quarantine/')).toEqual([]);
    expect((await send(type, text.replace('3', '5'))).quarantine).toBeDefined();
  });
});

test('a retry keeps the original that a broken-off attempt did not, with the mapping gone', async () => {
  const lake = memoryLake();
  const { original } = await deploy(lake, mapped({ others: 'drop' })).send(...PAYLOADS[0]);
  lake.blobs.delete(original);
  expect(await deploy(lake).send(...PAYLOADS[0])).toMatchObject({ original });
  expect(textAt(lake, original)).toBe(PAYLOADS[0][1]);
});

test("Stripe's retry may differ in pending_webhooks on a mapped stream too", async () => {
  const { pipeline, send } = deploy(memoryLake(), mapped());
  pipeline.config.sources.shop = { webhook: { preset: 'stripe' } };
  const event = (qty: number, pending: number) =>
    send(JSON_TYPE, `{"Menge":${qty},"pending_webhooks":${pending}}`, 'a', {
      sender: 'webhook:shop',
    });
  const statuses = [await event(3, 2), await event(3, 1), await event(4, 1)];
  expect(statuses.map(({ status }) => status)).toEqual([
    'created',
    'already_exists',
    'id_conflict',
  ]);
});

test.each([
  [NDJSON, '{"Menge":"3"}\n{"Menge":"x"}\n', '{"Menge":"x"}\n'],
  [CSV, 'Menge,a\n3,b\nx,c\n', 'Menge,a\nx,c\n'],
  [JSON_TYPE, '[{"Menge":"3"},{"Menge":"x"}]', '[{"Menge":"3"},{"Menge":"x"}]'],
])(
  "what %s cannot map is quarantined as sent, and replayed by today's mapping",
  async (type, text, kept) => {
    const lake = memoryLake();
    const { quarantine } = await deploy(lake, mapped()).send(type, text);
    expect(textAt(lake, quarantine)).toBe(kept);
    const { pipeline } = deploy(lake, mapped({ fields: { qty: 'Menge' } }));
    const { items } = await selectEntries(lake, { stream: '*', state: 'waiting', limit: 9 });
    const [{ status, path }] = await replay(pipeline, items, { ...scope, dryRun: false });
    expect(status).toBe('created');
    expect(textAt(lake, path)).toMatch(/"qty": ?"x"/);
  }
);

test('a document is refused whole, with the item or the line at fault', async () => {
  const { send } = deploy(memoryLake(), mapped({}, { key: 'qty' }));
  expect(await send(JSON_TYPE, '[{"Menge":1},{}]')).toMatchObject({
    status: 'missing_key',
    message: expect.stringContaining('Item 2 lacks'),
  });
  expect((await send(JSON_TYPE, '7')).status).toBe('unmappable_record');
  expect((await send(YAML, 'Menge: 1\n---\nMenge: x\n')).status).toBe('unmappable_record');
  expect((await send(CSV, 'a,b\n1,2\n')).status).toBe('invalid_mapping');
  expect((await send(JSON_TYPE, '[]')).status).toBe('created');
});

describe.each([
  [JSON_TYPE, '{"Menge":3,"mail":"ada@example.com"}'],
  [NDJSON, '{"Menge":3,"mail":"ada@example.com"}\n{"Menge":4}\n'],
  [CSV, 'Menge,mail\n3,ada@example.com\n'],
])('a sensitive value in %s', (type, text) => {
  const sensitive = { secret: 'PII', hash: ['/mail'] };

  test('stays out of the lake, and out of its id, when the mapping drops it', async () => {
    const lake = memoryLake();
    const { send } = deploy(lake, mapped({ others: 'drop' }, { sensitive }));
    expect((await send(type, text, 'ada@example.com')).status).toBe('created');
    expect(everythingIn(lake)).not.toContain('example');
  });

  test('cannot be renamed out of reach', async () => {
    const lake = memoryLake();
    const { send } = deploy(lake, mapped({ fields: { contact: 'mail' } }, { sensitive }));
    expect((await send(type, text)).status).toBe('invalid_mapping');
    expect(everythingIn(lake)).not.toContain('example');
  });
});

describe.each(['*', '1'])('a pointer to the item %s of an array', (item) => {
  const ITEMS = '[{"Menge":1},{"Menge":3,"user":{"mail":"ada@example.com"}}]';
  const sendWith = async (...hash: string[]) => {
    const lake = memoryLake();
    const sensitive = { secret: 'PII', hash: hash.map((pointer) => `/${item}${pointer}`) };
    const settings = mapped({ fields: { contact: '/user/mail' } }, { sensitive });
    const { status } = await deploy(lake, settings).send(JSON_TYPE, ITEMS);
    expect(everythingIn(lake)).not.toContain('example');
    return status;
  };

  test('lets no value be renamed out of its reach', async () => {
    expect(await sendWith('/user/mail')).toBe('invalid_mapping');
    expect(await sendWith('/user/mail', '/contact')).toBe('created');
  });

  test('reaches what a sensitive field is taken from', async () => {
    expect(await sendWith('/contact')).toBe('created');
  });
});

test('what a mapping is given and what it makes are bounded', async () => {
  const { send } = deploy(memoryLake(), mapped({ fields: { a: { default: 'x'.repeat(999) } } }));
  expect((await send(JSON_TYPE, `{"a":"${'x'.repeat(2 ** 23)}"}`)).status).toBe(
    'payload_too_large'
  );
  expect((await send(NDJSON, '{}\n'.repeat(20_000))).status).toBe('output_too_large');
  expect((await send(NDJSON, `{}\n${'1\n'.repeat(10_001)}`)).status).toBe('too_many_rejected');
});
