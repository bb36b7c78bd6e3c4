import pMap from 'p-map';
import * as z from 'zod';
import { LakegateError } from '../../../base/errors/error.ts';
import { claim, withMemory } from '../../../base/memory.ts';
import { idOf, isNamedBy } from '../../../contracts/registry/guid.ts';
import type { SchemaRecord } from '../../../contracts/registry/log/changes.ts';
import type { Version } from '../../../contracts/registry/log/state.ts';
import { CONCURRENT_READS } from '../../../contracts/registry/texts.ts';
import { type Call, param, type Route, route } from '../route.ts';
import { type Reading, reading } from './call.ts';
import { deleted, flag, format, hasPrefix, pageOf, paging, subjectPrefix } from './queries.ts';
import { ok, schemaShape, schemaView, textResponse, versionShape, versionView } from './views.ts';

const MAX_LISTED_SCHEMAS = 1000;
const MAX_LISTED_BYTES = 8 * 2 ** 20;
/** The texts, their JSON and its bytes. */
const HEAP_PER_LISTED_BYTE = 6;

/** The schema that the path names, and those of its versions that the caller may see. */
async function named(call: Call): Promise<[Reading, SchemaRecord, Version[]]> {
  const id = call.c.req.param('id');
  const name = id === undefined ? param(call, 'guid') : /^\d+$/.test(id) ? Number(id) : Number.NaN;
  const read = await reading(call);
  const record = read.state.schemas.get(idOf(name));
  if (!record || !isNamedBy(record, name)) {
    throw new LakegateError('schema_not_found', `Schema ${id ?? name} not found.`);
  }
  const uses = read.state
    .allVersions(true)
    .filter((entry) => entry.id === record.id && read.access.sees(entry));
  if (uses.length > 0) return [read, record, uses];
  throw new LakegateError('forbidden', `Schema ${record.id} is of no stream of this key.`);
}

/** The log does not hold the size of metadata, so that is read first, and not held. */
async function bytesOf({ registry, state }: Reading, versions: Version[]): Promise<number> {
  const sizeOf = async (entry: Version): Promise<number> => {
    const { bytes, metadata, references } = state.schemaOf(entry);
    const described = metadata ? await registry.texts.read(metadata) : '';
    return bytes + Buffer.byteLength(described + (JSON.stringify(references) ?? ''));
  };
  const sizes = await pMap(versions, sizeOf, { concurrency: CONCURRENT_READS });
  return sizes.reduce((sum, size) => sum + size, 0);
}

const list = route({
  method: 'get',
  path: '/registry/schemas',
  summary: `List versions with their schemas, at most ${MAX_LISTED_SCHEMAS} at a time`,
  access: 'any',
  query: z.object({ subjectPrefix, deleted, latestOnly: flag, ...paging }),
  answers: ok('The versions that the key may see', z.array(versionShape)),
  async handle(call) {
    const read = await reading(call);
    const { state, access } = read;
    const { deleted, latestOnly } = call.query;
    const versions = [...state.subjects.keys()]
      .filter((subject) => hasPrefix(subject, call.query))
      .sort()
      .flatMap((subject) => state.versionsOf(subject, deleted).slice(latestOnly ? -1 : 0));
    const page = pageOf(versions.filter(access.sees), call.query);
    const bytes = page.length > MAX_LISTED_SCHEMAS ? Infinity : await bytesOf(read, page);
    if (bytes > MAX_LISTED_BYTES) {
      throw new LakegateError(
        'invalid_request',
        `One answer holds at most ${MAX_LISTED_SCHEMAS} schemas and ${MAX_LISTED_BYTES} bytes. Page through these ${page.length} with limit and offset.`
      );
    }
    return withMemory(async () => {
      await claim(bytes * HEAP_PER_LISTED_BYTE);
      const options = { concurrency: CONCURRENT_READS };
      return Response.json(await pMap(page, (entry) => versionView(read, entry), options));
    });
  },
});

function schemaRoute(path: string, summary: string): Route {
  const isBare = path.endsWith('/schema');
  return route({
    method: 'get',
    path,
    summary,
    access: 'any',
    query: z.object({ format }),
    answers: ok('The schema, even a soft-deleted one', isBare ? z.unknown() : schemaShape),
    async handle(call) {
      const [read, record] = await named(call);
      const view = await schemaView(read, record, call.query.format);
      return isBare ? textResponse(view) : Response.json(view);
    },
  });
}

function usesRoute(what: string, item: z.ZodType, itemOf: (entry: Version) => unknown): Route {
  return route({
    method: 'get',
    path: `/registry/schemas/ids/{id}/${what}`,
    summary: `List the ${what} that have a schema`,
    access: 'any',
    query: z.object({ deleted, ...paging }),
    answers: ok('Those that the key may see', z.array(item)),
    async handle(call) {
      const [, , uses] = await named(call);
      const items = uses.filter((entry) => call.query.deleted || !entry.deleted).map(itemOf);
      return Response.json(pageOf([...new Set(items)], call.query));
    },
  });
}

export const schemaRoutes = [
  list,
  schemaRoute('/registry/schemas/ids/{id}', 'Get a schema by its id'),
  schemaRoute('/registry/schemas/ids/{id}/schema', 'Get a schema alone, by its id'),
  schemaRoute('/registry/schemas/guids/{guid}', 'Get a schema by its GUID'),
  usesRoute('subjects', z.string(), ({ subject }) => subject),
  usesRoute(
    'versions',
    z.object({ subject: z.string(), version: z.int() }),
    ({ subject, version }) => ({ subject, version })
  ),
];
