import { SaxesParser } from 'saxes';
import { LakegateError } from '../../base/errors/error.ts';
import type { DecodeContext } from '../payload.ts';
import type { XmlPlan } from './record.ts';
import { shapesOf } from './shapes.ts';

export type XmlContext = Pick<DecodeContext, 'settings' | 'schema' | 'mapColumns'>;

const GLANCE_BYTES = 16 * 1024;
const GLANCE_DEPTH = 8;

/** `head` is the start of the document, in UTF-8. */
export function planXml(head: Uint8Array, { settings, schema, mapColumns }: XmlContext): XmlPlan {
  const { xml } = settings;
  const paths = pathsIn(head);
  const [root] = paths.keys();
  // With a mapping, the contract describes what the mapping makes, and not what was sent.
  const isMapped = mapColumns && 'mapping' in settings && settings.mapping;
  const shapes = shapesOf(isMapped ? undefined : schema);
  const rootName = xml?.records.split('/')[1]?.replace(/.*:/, '');
  if (xml && (root === undefined || root === `/${rootName}`)) return { ...xml, shapes };
  const repeated = [...paths].filter(([, count]) => count > 1).map(([path]) => path);
  const [likely = root ?? '/Orders/Order'] = repeated.sort((a, b) => depthOf(a) - depthOf(b));
  const finding = xml ? `The XML has no element at ${xml.records}.` : 'The content is XML.';
  throw new LakegateError(
    'xml_records_not_found',
    `${finding} Set xml.records to the path of the element that is a record, such as ${likely}.`
  );
}

const depthOf = (path: string): number => path.split('/').length;

/** How often each element occurs near the start. Faults are left for the reader to find. */
function pathsIn(head: Uint8Array): Map<string, number> {
  const counts = new Map<string, number>();
  const open: string[] = [];
  const parser = new SaxesParser();
  parser.on('error', () => {});
  parser.on('opentag', ({ name }) => {
    if (open.push(name.replace(/.*:/, '')) > GLANCE_DEPTH) return;
    const path = `/${open.join('/')}`;
    counts.set(path, (counts.get(path) ?? 0) + 1);
  });
  parser.on('closetag', () => open.pop());
  parser.write(new TextDecoder().decode(head.subarray(0, GLANCE_BYTES)));
  return counts;
}
