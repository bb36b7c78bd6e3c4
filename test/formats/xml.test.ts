import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { DecodedRecords } from '../../src/formats/decoded.ts';
import { readXml, startOfXml } from '../../src/formats/records/xml.ts';
import { digestOfValue } from '../../src/pipeline/content.ts';
import { landed, read, refusal, textOf } from './harness.ts';
import { readResuming } from './windows.ts';

const on = (xml = {}, schema?: object, more = {}) => ({
  settings: { xml: { records: '/r/o', ...xml }, ...more },
  schema: schema as never,
});
const flat = on({ lists: [] });
const one = async (record: string, context = on()) =>
  (await landed(`<r>${record}</r>`, context)).trim();
const XSI = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"';

describe('the mapping', () => {
  test.each([
    ['<o id="007"><a>1</a></o>', '{"@id":"007","a":["1"]}'],
    ['<o><a>1</a><b/><a> 2 </a></o>', '{"a":["1"," 2 "],"b":[""]}'],
    ['<o>\n <p c="EUR">1.50</p>\n</o>', '{"p":[{"#text":"1.50","@c":"EUR"}]}'],
    ['<o>a<b>c</b>d<!-- e --><?f g?></o>', '{"#text":"ad","b":["c"]}'],
    ['<o><a><![CDATA[<&>]]>&lt;&#x1F600;</a></o>', '{"a":["<&><😀"]}'],
    ['<o/>', '{}'],
    [`<o ${XSI} xsi:schemaLocation="x"><a xsi:nil="true"/></o>`, '{"a":[null]}'],
    ['<n:o xmlns:n="urn:a"><n:a n:b="1"/></n:o>', '{"a":[{"@b":"1"}]}'],
    ['<o><__proto__>1</__proto__><toString/></o>', '{"__proto__":["1"],"toString":[""]}'],
  ])('%s', async (xml, json) => expect(await one(xml)).toBe(json));

  test('with xml.lists, a repeat elsewhere rejects only its record', async () => {
    const xml = '<r><o><a>1</a><l><b>2</b></l></o>\n<o><a>1</a><a>2</a></o></r>';
    const decoded = (await read(xml, on({ lists: ['/l/b'] }))) as DecodedRecords;
    expect(textOf(decoded.value)).toBe('{"a":"1","l":{"b":["2"]}}\n');
    expect(decoded.rejected).toMatchObject([
      {
        line: 2,
        code: 'xml_ambiguous_name',
        message: expect.stringMatching(/line 2 .* repeats \/a/),
      },
    ]);
  });

  test('one name in two namespaces needs a prefix, which the stream chooses', async () => {
    const xml = '<o xmlns:x="urn:g"><id>1</id><x:id>2</x:id></o>';
    expect(await read(`<r>${xml}</r>`, on())).toMatchObject({
      rejected: [{ code: 'xml_ambiguous_name' }],
    });
    expect(await one(xml, on({ namespaces: { g: 'urn:g' } }))).toBe('{"g:id":["2"],"id":["1"]}');
  });

  test('the contract gives types and shapes, and the digest is that of the JSON', async () => {
    const price = { properties: { '#text': { type: 'number' } } };
    const schema = {
      $defs: {
        part: {
          properties: {
            n: { type: 'integer' },
            part: { type: 'array', items: { $ref: '#/$defs/part' } },
          },
        },
      },
      allOf: [{ $ref: '#/$defs/part' }],
      properties: {
        '@id': { type: 'integer' },
        zip: { type: 'string' },
        ok: { type: 'boolean' },
        gone: { type: ['number', 'null'] },
        left: { type: 'number' },
        odd: { type: 'number' },
        price,
      },
    };
    const xml =
      '<r><o id="9007199254740993"><zip>01234</zip><ok> 1 </ok><gone/><left/><odd>1,234</odd><price>+.50</price><part><n>007</n><part/></part></o></r>';
    const json =
      '{"@id":9007199254740993,"gone":null,"odd":"1,234","ok":true,"part":[{"n":7,"part":[{}]}],"price":{"#text":0.5},"zip":"01234"}\n';
    const { value } = await read(xml, on({}, schema));
    expect(textOf(value)).toBe(json);
    const asJson = await read(json, { contentType: 'application/x-ndjson' });
    expect(digestOfValue(value)).toBe(digestOfValue(asJson.value));
  });

  test('the root as the record is a document', async () => {
    const decoded = await read('<o><a>1</a></o>', on({ records: '/o', lists: [] }));
    expect(decoded).toMatchObject({ kind: 'document', extension: 'json' });
    expect(textOf(decoded.value)).toBe(await landed('{"a":"1"}'));
  });

  test('an empty container has no records', async () =>
    expect(await landed('<r/>', on())).toBe(''));
});

describe('the character set', () => {
  const xml = (name: string, text: string) =>
    `<?xml version="1.0" encoding="${name}"?><r><o a="${text}"/></r>`;
  test.each<[string, Buffer, object]>([
    ['is the declared one', Buffer.from(xml('windows-1252', '\x80\xe9'), 'latin1'), {}],
    [
      'outranks the setting',
      Buffer.from(xml('UTF-8', '€é')),
      on({}, undefined, { charset: 'latin1' }),
    ],
    [
      'yields to the Content-Type',
      Buffer.from(xml('latin1', '€é')),
      { contentType: 'text/xml; charset=utf-8' },
    ],
    ['yields to a mark', Buffer.from(`\ufeff${xml('latin1', '€é')}`), {}],
    ['may be UTF-16 with no mark', Buffer.from(xml('UTF-16', '€é'), 'utf16le'), {}],
    ['may be declared wrongly, as .NET does', Buffer.from(xml('utf-16', '€é')), {}],
  ])('%s', async (_, body, context) => {
    expect(await landed(body, { ...on(), ...context })).toBe('{"@a":"€é"}\n');
    expect((await readResuming(body, { ...on(), ...context })).text).toBe('{"@a":"€é"}\n');
  });
});

describe('refuses', () => {
  const doctype = (subset: string, text: string) => `<!DOCTYPE r [${subset}]><r><o>${text}</o></r>`;
  const tenfold = Array.from(
    { length: 7 },
    (_, n) => `<!ENTITY e${n + 1} "${`&e${n};`.repeat(10)}">`
  );
  test.each([
    ['<r>\n<o></r>', 'invalid_xml', /line 2, column 7/],
    ['<r><o/><o>', 'invalid_xml', /unclosed tag/],
    ['<r><o/></r><r/>', 'invalid_xml', /one root/],
    [`<r><o>${'<a>'.repeat(200)}`, 'invalid_xml', /100 deep/],
    ['<a><b/><b/></a>', 'xml_records_not_found', /such as \/a\/b/],
    ['<r><O/></r>', 'xml_records_not_found', /but has \/r\/O/],
    ['<r><o>&nbsp;</o></r>', 'xml_entity_refused', /not declared/],
    [doctype('<!ENTITY e SYSTEM "notes.txt">', '&e;'), 'xml_entity_refused', /external/],
    [doctype('<!ENTITY % e SYSTEM "more.dtd"> %e;', ''), 'xml_entity_refused', /Parameter/],
    [doctype('<!ATTLIST o a CDATA "1">', ''), 'xml_entity_refused', /default/],
    [doctype('<!ENTITY e "<b/>">', '&e;'), 'xml_entity_refused', /markup/],
    [doctype('<!ENTITY e "&e;">', '&e;'), 'xml_entity_refused', /nest/],
    [doctype(`<!ENTITY e0 "ha">${tenfold.join('')}`, '&e7;'), 'xml_entity_refused', /expands/],
    [
      doctype(`<!ENTITY e "${'a'.repeat(9999)}">`, '&e;'.repeat(999)),
      'xml_entity_refused',
      /too much/,
    ],
    [`<r><o>${'a'.repeat(4 * 2 ** 20)}</o></r>`, 'record_too_large', /xml.records/],
    [Buffer.from('<r><o>\xe9</o></r>', 'latin1'), 'invalid_text', /UTF-8/],
    ['<?xml version="1.0" encoding="x"?><r/>', 'unsupported_charset', /unknown/],
  ])('case %#', async (xml, code, message) => {
    const expected = { code, message: expect.stringMatching(message) };
    expect(await refusal(xml, on())).toMatchObject(expected);
    await expect(readResuming(Buffer.from(xml), on())).rejects.toMatchObject(expected);
  });

  test('XML on a stream that expects none, and names the setting', async () => {
    const { message } = await refusal('<Orders><Head/><Order><L/><L/></Order><Order/></Orders>');
    expect(message).toMatch(/xml\.records .* \/Orders\/Order\.$/);
  });
});

const DOCUMENT = `\n<?xml version="1.0"?>\r\n<!DOCTYPE r SYSTEM "r.dtd" [<!-- 5% --><!ENTITY a "é"><!ENTITY b '"&a;&amp;"'>]>
<r xmlns:n="urn:n&amp;"><head><o/></head><n:g xmlns="urn:d"><o a=">">&b;</o>\r\n<!-- <o/> --><o><n:a>😀</n:a></o></n:g><g/><g><o/></g></r>\n<!-- end -->\n`;
const RECORDS = ['{"#text":"\\"é&\\"","@a":">"}\n', '{"a":["😀"]}\n', '{}\n'];
const nested = on({ records: '/r/g/o' });

test('an excerpt reads by itself as the same records', async () => {
  const { value, excerpt } = (await read(DOCUMENT, nested)) as DecodedRecords;
  expect(textOf(value)).toBe(RECORDS.join(''));
  for (const lines of [[1], [2, 3], [1, 3]]) {
    const { body, contentType } = excerpt(lines);
    expect(await landed(body, { ...nested, contentType })).toBe(
      lines.map((n) => RECORDS[n - 1]).join('')
    );
  }
});

test('the records do not depend on where windows end', () => {
  const bytes = Buffer.from(DOCUMENT);
  const ends = fc.array(fc.nat(bytes.length - 1), { maxLength: 12 });
  const property = fc.property(ends, (cuts) => {
    let { start, cursor } = startOfXml(bytes, nested);
    let text = '';
    for (const end of [...cuts.sort((a, b) => a - b), bytes.length]) {
      const window = readXml(cursor, bytes.subarray(start, end), end === bytes.length);
      text += textOf(window.records);
      [start, cursor] = [start + window.consumed, JSON.parse(JSON.stringify(window.cursor))];
    }
    expect([text, start, cursor.place.line]).toEqual([RECORDS.join(''), bytes.length, 5]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('a large file goes on from small checkpoints, and a fault keeps its line', async () => {
  const ids = Array.from({ length: 30_000 }, (_, n) => `é${n}`);
  const xml = `<r>\n${ids.map((id) => `<o><id>${id}</id></o>\n`).join('')}</r>`;
  const json = ids.map((id) => `{"id":"${id}"}\n`).join('');
  const seen = await readResuming(Buffer.from(xml), flat);
  expect(seen.text).toBe(json);
  expect(seen.windows).toBeGreaterThan(4);
  expect(seen.largestCheckpoint).toBeLessThan(1000);
  expect((await readResuming(gzipSync(xml), flat)).text).toBe(json);
  expect(await landed(xml, flat)).toBe(json);
  expect(await refusal(xml.replace('</r>', '</x>'), flat)).toMatchObject({ line: 30_002 });
});

test('a path is bounded, in a record and outside one', async () => {
  const nested = `<${'a'.repeat(3000)}><${'b'.repeat(3000)}>`;
  for (const xml of [`<r><o>${nested}`, `<r>${nested}`]) {
    expect((await refusal(xml, flat)).message).toMatch(/path of an element passes 4096/);
  }
});
