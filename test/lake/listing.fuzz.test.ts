import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { afterEach, expect, it, vi } from 'vitest';
import { pause } from '../../src/base/time.ts';
import { AzureLake } from '../../src/lake/azure-lake.ts';
import { fixedCredential } from '../../src/lake/credential.ts';
import { listFolders } from '../../src/lake/listing.ts';
import { childOf, parseXml, textOf } from '../../src/lake/xml.ts';
import { fuzzing } from '../support/fuzzing.ts';

afterEach(() => void vi.unstubAllGlobals());

const sas = { container: 'https://lake.example/c', query: 'sig=a%2B' };
const lake = new AzureLake(fixedCredential(sas));
/** One attempt, with its error as it is. */
const attempt = { send: () => fetch(sas.container) };

function answerWith(xml: string) {
  const fetch = vi.fn(async () => new Response(xml));
  vi.stubGlobal('fetch', fetch);
  return fetch;
}

// In the shape that Azure's reference gives for an account with a hierarchical namespace.
const LISTING = `\uFEFF<?xml version="1.0" encoding="utf-8"?>
<EnumerationResults ServiceEndpoint="https://lake.example/" ContainerName="c"><Prefix>a</Prefix>
<Blobs>
  <Blob><Name>a</Name><Properties><ResourceType>directory</ResourceType></Properties></Blob>
  <Blob><Name>a/b</Name><Metadata><Hdi_isfolder>true</Hdi_isfolder></Metadata><OrMetadata /></Blob>
  <Blob><Name Encoded="true">a%2F%EF%BF%BF</Name>
    <Properties><Last-Modified>Sat, 02 Jan 2027 03:04:05 GMT</Last-Modified><Etag>0x8D</Etag>
      <Content-Length>7</Content-Length><Content-Type>text/csv</Content-Type><Content-Encoding />
    </Properties>
    <Metadata><Name> 1 &amp;lt; %C3%A9</Name><NextMarker>no</NextMarker><Metadata />
      <constructor>a</constructor><prototype>b</prototype></Metadata></Blob>
</Blobs><NextMarker>2!a&amp;b+c</NextMarker></EnumerationResults>`;

it('reads a page, whatever its metadata is called', async () => {
  const fetch = answerWith(LISTING);
  expect(await lake.list('a b+&', { cursor: '1!+', limit: 9000 })).toEqual({
    cursor: '2!a&b+c',
    items: [
      {
        ...{ path: 'a/\uFFFF', size: 7, etag: '"0x8D"', contentType: 'text/csv' },
        modified: new Date('2027-01-02T03:04:05Z'),
        metadata: {
          name: ' 1 &lt; é',
          nextmarker: 'no',
          metadata: '',
          constructor: 'a',
          prototype: 'b',
        },
      },
    ],
  });
  expect(fetch.mock.calls[0][0]).toBe(
    'https://lake.example/c?restype=container&comp=list&prefix=a%20b%2B%26&include=metadata&marker=1%21%2B&maxresults=1000&sig=a%2B'
  );
});

it('takes no page that is cut short, and no other page, for a listing', async () => {
  const cuts = Array.from(LISTING, (_, length) => LISTING.slice(0, length));
  for (const xml of [...cuts, '<html><body>Sign in</body></html>']) {
    answerWith(xml);
    await expect(listFolders(attempt, '', {})).rejects.toThrow(SyntaxError);
  }
});

it("does not blame the cursor for a front end's refusal", async () => {
  const fetch = answerWith(LISTING);
  fetch.mockResolvedValueOnce(new Response('Bad Request', { status: 400 }));
  const page = await lake.list('', { cursor: 'good' });
  expect(page.items).toHaveLength(1);
});

it('lets go of a page whose items are kept', async () => {
  setFlagsFromString('--expose-gc');
  const heapMb = () => {
    runInNewContext('gc()');
    return process.memoryUsage().heapUsed / 1e6;
  };
  const blob = `<Blob><Name>raw/shop/orders/1.json</Name><Other>${'x'.repeat(5e5)}</Other></Blob>`;
  const xml = Buffer.from(`<EnumerationResults><Blobs>${blob}</Blobs></EnumerationResults>`);
  vi.stubGlobal('fetch', async () => new Response(xml));
  const before = heapMb();
  const pages = [];
  while (pages.length < 100) pages.push(await lake.list('', {}));
  expect(heapMb() - before).toBeLessThan(20);
  expect(pages).toHaveLength(100);
});

it('waits for a page that Azure takes long to fill', async ({ onTestFinished }) => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
  onTestFinished(() => void vi.useRealTimers());
  vi.stubGlobal('fetch', async (_, { signal }) => {
    await pause(6000);
    signal.throwIfAborted();
    return new Response(LISTING);
  });
  const page = lake.list('');
  await vi.advanceTimersByTimeAsync(6000);
  expect((await page).items).toHaveLength(1);
});

const text = fc.string({ unit: fc.constantFrom(...'a /<>&"\';#é😀\n', '&amp;') });
const { element } = fc.letrec((tie) => ({
  element: fc.record({
    name: fc.constantFrom('Blob', 'Blobs', 'x-y'),
    content: fc.oneof({ maxDepth: 4 }, text, fc.array(tie('element'), { maxLength: 3 })),
    style: fc.nat(2),
  }),
}));

const NAMED = { '&': 'amp', '<': 'lt', '>': 'gt', '"': 'quot', "'": 'apos' };
const ESCAPES = [
  (sign) => (NAMED[sign] ? `&${NAMED[sign]};` : sign),
  (sign) => `&#${sign.codePointAt(0)};`,
  (sign) => `&#x${sign.codePointAt(0).toString(16)};`,
];

function written({ name, content, style }) {
  if (content.length === 0 && style > 0) return `<${name}${' '.repeat(style - 1)}/>`;
  const inner =
    typeof content === 'string'
      ? content.replace(/[^a-z ]/gu, ESCAPES[style])
      : content.map(written).join(' '.repeat(style));
  return `<${name}${style ? ' a="b/"' : ''}>${inner}</${name}>`;
}

const expected = ({ name, content }) => [
  name,
  typeof content === 'string' || content.length === 0 ? String(content) : content.map(expected),
];
const found = (each) => [each.name, each.children[0] ? each.children.map(found) : textOf(each)];

it('reads back any tree, in any spelling', () => {
  const property = fc.property(element, (tree) => {
    const root = parseXml(`<r>${written(tree)}</r>`);
    expect(found(childOf(root, tree.name))).toEqual(expected(tree));
  });
  fc.assert(property, fuzzing(2000));
});
