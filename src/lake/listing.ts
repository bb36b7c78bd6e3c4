import { LakegateError } from '../base/errors/error.ts';
import type { Attempt } from './attempt.ts';
import { failureOf } from './errors.ts';
import type { BlobInfo, Directory, ListOptions, Page } from './lake.ts';
import { decodeMetadata, isFolder } from './metadata.ts';
import { SERVICE_VERSION } from './sas.ts';
import { childOf, parseXml, textOf, type XmlElement } from './xml.ts';

/** Azure gives up to 5,000, but reading such a page takes 29 MB that no claim counts. */
export const MAX_PAGE_SIZE = 1000;
/** Azure allows itself 30 s for 5,000. */
const MS_AN_ITEM = 5;

export function listFiles(
  attempt: Attempt,
  prefix: string,
  options: ListOptions
): Promise<Page<BlobInfo>> {
  return listBlobs(attempt, { prefix, include: 'metadata' }, options, fileIn);
}

export function listFolders(
  attempt: Attempt,
  prefix: string,
  options: ListOptions
): Promise<Page<string>> {
  return listBlobs(attempt, { prefix, delimiter: '/' }, options, (item) =>
    item.name === 'BlobPrefix' ? [pathOf(item)] : []
  );
}

/** An account without a hierarchical namespace refuses this request. */
export function listDirectories(
  attempt: Attempt,
  prefix: string,
  options: ListOptions
): Promise<Page<Directory>> {
  return listBlobs(attempt, { prefix, include: 'permissions' }, options, (item) => {
    const property = (name: string): string => propertyOf(item, name);
    if (property('ResourceType') !== 'directory') return [];
    const { path, etag, modified } = infoOf(item);
    const access = { owner: property('Owner'), group: property('Group'), acl: property('Acl') };
    return [{ path, etag, modified, ...access }];
  });
}

/** https://learn.microsoft.com/rest/api/storageservices/list-blobs */
async function listBlobs<Item>(
  attempt: Attempt,
  parameters: Record<string, string>,
  { cursor, limit = MAX_PAGE_SIZE }: ListOptions,
  read: (item: XmlElement) => Item[]
): Promise<Page<Item>> {
  const size = Math.min(limit, MAX_PAGE_SIZE);
  const given = Object.entries({ ...parameters, marker: cursor ?? '', maxresults: `${size}` });
  const query = String(new URLSearchParams(given.filter(([, value]) => value !== '')));
  const response = await attempt.send(undefined, {
    method: 'GET',
    headers: { 'x-ms-version': SERVICE_VERSION },
    query: `restype=container&comp=list&${query.replaceAll('+', '%20')}&`,
    workMs: size * MS_AN_ITEM,
  });
  if (!response.ok) {
    const failure = await failureOf(response);
    // With no code, it is a front end that answers, and the marker may be good.
    if (failure.status !== 400 || failure.storageCode === '' || !cursor) throw failure;
    throw new LakegateError('invalid_request', 'This cursor is not one that the listing gave.');
  }
  const results = parseXml(await response.text());
  const blobs = childOf(results, 'Blobs');
  // Any other page with status 200 would look like an empty lake.
  if (blobs === undefined) throw new SyntaxError('The answer is no listing');
  const next = textOf(childOf(results, 'NextMarker')) || undefined;
  return { items: blobs.children.flatMap(read), cursor: next };
}

/** A name with a character that XML cannot hold comes percent-encoded. */
function pathOf(item: XmlElement): string {
  const name = childOf(item, 'Name');
  return name?.attributes.includes('Encoded="true"')
    ? decodeURIComponent(textOf(name))
    : textOf(name);
}

const propertyOf = (blob: XmlElement, name: string): string =>
  textOf(childOf(childOf(blob, 'Properties'), name));

/** Nothing for a directory. */
function fileIn(blob: XmlElement): BlobInfo[] {
  const info = infoOf(blob);
  return propertyOf(blob, 'ResourceType') === 'directory' || isFolder(info) ? [] : [info];
}

function infoOf(blob: XmlElement): BlobInfo {
  const properties = childOf(blob, 'Properties');
  const property = (name: string): string => textOf(childOf(properties, name));
  const metadata = childOf(blob, 'Metadata')?.children ?? [];
  return {
    path: pathOf(blob),
    size: Number(property('Content-Length')),
    // A listing leaves out the quotes that headers have.
    etag: `"${property('Etag').replaceAll('"', '')}"`,
    modified: new Date(property('Last-Modified')),
    contentType: property('Content-Type'),
    metadata: decodeMetadata(metadata.map((entry) => [entry.name, textOf(entry)])),
  };
}
