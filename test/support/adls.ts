import type { IncomingHttpHeaders } from 'node:http';

// What an account with a hierarchical namespace does and Azurite does not, from Azure's documents.

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

interface Request {
  method: string;
  path: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
}

/** Sends to Azurite with the request's SAS. With no arguments, it sends the request itself. */
type Forward = (method?: string, query?: Record<string, string | undefined>) => Promise<Reply>;

const DATE = 'Thu, 01 Jan 2026 00:00:00 GMT';
const PLAIN_ACCESS = {
  Owner: '$superuser',
  Group: '$superuser',
  Acl: 'user::rwx,group::r-x,other::---',
};
const META = 'x-ms-meta-';

const refusal = (status: number, code: string): Reply => ({
  status,
  headers: { 'x-ms-error-code': code },
  body: Buffer.alloc(0),
});

const parentsOf = (path: string) =>
  [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));

const xmlText = (text: string) => text.replace(/[&<>]/g, (c) => `&#${c.charCodeAt(0)};`);

/** `/` sorts before every other character. */
const sortKey = (name: string) => name.replaceAll('/', '\0');

function brokenRule({ method, path, query, headers }: Request): Reply | undefined {
  const segments = path.split('/');
  const isIllegal = /[\p{Cc}\\]/u.test(path) || segments.some((name) => /^$|\.$/.test(name));
  if (isIllegal || path.length > 1024 || segments.length > 61) return refusal(400, 'InvalidUri');
  if (method !== 'PUT') return undefined;
  const length = headers['content-length'];
  if (length === undefined) return refusal(411, 'MissingContentLengthHeader');
  if (query.get('comp') === 'block' && length === '0') return refusal(400, 'InvalidHeaderValue');
  const metadata = Object.entries(headers)
    .filter(([name]) => name.startsWith(META))
    .map(([name, value]) => [name.slice(META.length), String(value)]);
  if (metadata.some(([name, value]) => !/^[a-z_]\w*$/.test(name) || /[^ -~]/.test(value))) {
    return refusal(400, 'InvalidMetadata');
  }
  return metadata.flat().join('').length > 8192 ? refusal(400, 'MetadataTooLarge') : undefined;
}

/** Files and directories are known from the writes that pass here; directories outlive their files. */
export function adlsRules() {
  const files = new Set<string>();
  const directories = new Set<string>();
  /** Paths up to a character that sorts before `/` in Azurite. */
  const stems = new Set<string>();
  /** Of directories, where it is not the plain one. */
  const access = new Map<string, Partial<typeof PLAIN_ACCESS>>();
  let listings = 0;

  function onDirectory({ method, path, headers }: Request): Reply {
    if (method === 'PUT') {
      return refusal(409, headers['if-none-match'] ? 'BlobAlreadyExists' : 'PathConflict');
    }
    if (method === 'DELETE') {
      const isFull = [...files, ...directories].some((other) => other.startsWith(`${path}/`));
      if (isFull) return refusal(409, 'DirectoryIsNotEmpty');
      directories.delete(path);
      return { status: 202, headers: {}, body: Buffer.alloc(0) };
    }
    if (headers['x-ms-range']) return refusal(416, 'InvalidRange');
    const properties = { etag: '"0x1"', 'last-modified': DATE, [`${META}hdi_isfolder`]: 'true' };
    return { status: 200, headers: properties, body: Buffer.alloc(0) };
  }

  /** All from `after` on, or where both orders agree, no more than a page needs. */
  async function entriesOf(query: URLSearchParams, after: string, limit: number, forward: Forward) {
    const prefix = query.get('prefix') ?? '';
    const folders = [...directories].filter((path) => path.startsWith(prefix));
    const isInOrder = !query.has('delimiter') && !folders.some((path) => stems.has(path));
    const maxresults = isInOrder ? String(limit + 1) : undefined;
    const entries = new Map<string, string>();
    let marker = isInOrder ? after.replaceAll('\0', '/') : '';
    do {
      const include = query.get('include')?.replace('permissions', '');
      const reply = await forward('GET', { marker, maxresults, include });
      if (reply.status !== 200) return reply;
      const page = reply.body.toString();
      for (const [xml, , name] of page.matchAll(
        /<(Blob|BlobPrefix)><Name>(.*?)<\/Name>.*?<\/\1>/gs
      )) {
        entries.set(plainText(name), xml);
      }
      marker = plainText(/<NextMarker>(.+?)</.exec(page)?.[1] ?? '');
    } while (marker && !(isInOrder && entries.size > limit));
    for (const path of folders) {
      const name = xmlText(path);
      if (!query.has('delimiter')) {
        const who = Object.entries({ ...PLAIN_ACCESS, ...access.get(path) })
          .map(([name, value]) => `<${name}>${value}</${name}>`)
          .join('');
        const properties = `<Last-Modified>${DATE}</Last-Modified><Etag>0x1</Etag>${query.get('include') === 'permissions' ? who : ''}<Content-Length>0</Content-Length><ResourceType>directory</ResourceType>`;
        const metadata =
          query.get('include') === 'metadata'
            ? '<Metadata><hdi_isfolder>true</hdi_isfolder></Metadata>'
            : '';
        entries.set(
          path,
          `<Blob><Name>${name}</Name><Properties>${properties}</Properties>${metadata}</Blob>`
        );
      } else if (!path.includes('/', prefix.length)) {
        entries.set(`${path}/`, `<BlobPrefix><Name>${name}/</Name></BlobPrefix>`);
      }
    }
    return entries;
  }

  /** Of three pages, one is empty, one is short and one is full. */
  async function list({ query }: Request, forward: Forward): Promise<Reply> {
    if (parentsOf(query.get('prefix') ?? '').some((path) => files.has(path))) {
      return refusal(409, 'PathConflict');
    }
    const [, turn = listings++, position = ''] =
      /^(\d+)!([\w-]*)$/.exec(query.get('marker') ?? '') ?? [];
    if (query.has('marker') && typeof turn === 'number')
      return refusal(400, 'InvalidQueryParameterValue');
    const after = Buffer.from(position, 'base64url').toString();
    const limit = Number(query.get('maxresults') ?? 5000);
    const entries = await entriesOf(query, after, Number(turn) % 3 ? limit : 0, forward);
    if (!(entries instanceof Map)) return entries;
    const left = [...entries]
      .map(([name, xml]) => ({ key: sortKey(name), xml }))
      .filter(({ key }) => key > after)
      .sort((a, b) => (a.key < b.key ? -1 : 1));
    const size = [0, Math.ceil(Math.min(limit, left.length) / 2), limit][Number(turn) % 3];
    const page = left.slice(0, size);
    const reached = Buffer.from(page.at(-1)?.key ?? after).toString('base64url');
    const marker =
      Number(turn) % 3 === 0 || size < left.length ? `${Number(turn) + 1}!${reached}` : '';
    const body = `<?xml version="1.0" encoding="utf-8"?><EnumerationResults><Blobs>${page.map(({ xml }) => xml).join('')}</Blobs><NextMarker>${marker}</NextMarker></EnumerationResults>`;
    return { status: 200, headers: { 'content-type': 'application/xml' }, body: Buffer.from(body) };
  }

  /** As SFTP's `mkdir` would, with its parents. Every directory was made on 2026-01-01. */
  function makeDirectory(path: string, given: Partial<typeof PLAIN_ACCESS> = {}) {
    for (const each of parentsOf(`${path}/`)) directories.add(each);
    access.set(path, given);
  }

  const answer = async (request: Request, forward: Forward): Promise<Reply> => {
    const { method, path, query, headers } = request;
    if (path === '') return query.get('comp') === 'list' ? list(request, forward) : forward();
    const broken = brokenRule(request);
    if (broken) return broken;
    if (directories.has(path)) return onDirectory(request);
    if (method === 'PUT') {
      if (parentsOf(path).some((parent) => files.has(parent))) return refusal(409, 'PathConflict');
      if (headers['if-match'] && (await forward('HEAD', { comp: undefined })).status === 404) {
        return refusal(412, 'ConditionNotMet');
      }
    }
    const reply = await forward();
    if (method === 'DELETE' && reply.status === 202) files.delete(path);
    if (reply.status === 201 && query.get('comp') !== 'block') {
      files.add(path);
      for (const { index } of path.matchAll(/[ -.]/g)) stems.add(path.slice(0, index));
      for (const parent of parentsOf(path)) directories.add(parent);
    }
    return reply;
  };
  return Object.assign(answer, { makeDirectory, directories });
}

const ENTITIES = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };
const plainText = (xml: string) => xml.replace(/&(\w+);/g, (_, name) => ENTITIES[name]);
