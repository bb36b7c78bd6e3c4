import * as z from 'zod';
import { deleteVersion } from '../../../contracts/registry/deletion.ts';
import type { Version } from '../../../contracts/registry/log/state.ts';
import { referrersOf } from '../../../contracts/registry/references.ts';
import { requireVersion, requireVersions } from '../../../contracts/registry/subjects.ts';
import { type Call, route } from '../route.ts';
import { changing, type Reading, reading, subjectParam, tellTables, versionParam } from './call.ts';
import { deleted, deletedOnly, format, pageOf, paging, permanent } from './queries.ts';
import { ok, textResponse, versionShape, versionView } from './views.ts';

const PATH = '/registry/subjects/{subject}/versions/{version}';

async function named(call: Call, withDeleted?: boolean): Promise<[Reading, Version]> {
  const [subject, version] = [subjectParam(call), versionParam(call)];
  const read = await reading(call);
  read.access.requireSomeOf(subject);
  return [read, read.access.require(requireVersion(read.state, subject, version, withDeleted))];
}

const list = route({
  method: 'get',
  path: '/registry/subjects/{subject}/versions',
  summary: "List a subject's versions",
  access: 'any',
  query: z.object({ deleted, deletedOnly, ...paging }),
  answers: ok('Their numbers, in ascending order', z.array(z.int())),
  async handle(call) {
    const subject = subjectParam(call);
    const { state, access } = await reading(call);
    const { deleted, deletedOnly } = call.query;
    access.requireSomeOf(subject);
    const versions = requireVersions(state, subject, deleted || deletedOnly)
      .filter((entry) => (entry.deleted || !deletedOnly) && access.sees(entry))
      .map((entry) => entry.version);
    return Response.json(pageOf(versions, call.query));
  },
});

const get = route({
  method: 'get',
  path: PATH,
  summary: 'Get a version, by its number or as `latest`',
  access: 'any',
  query: z.object({ deleted, format }),
  answers: ok('The version', versionShape),
  async handle(call) {
    const [read, found] = await named(call, call.query.deleted);
    return Response.json(await versionView(read, found, call.query.format));
  },
});

const getText = route({
  method: 'get',
  path: `${PATH}/schema`,
  summary: "Get a version's schema alone",
  access: 'any',
  query: z.object({ deleted, format }),
  answers: ok('The schema as it was registered', z.unknown()),
  async handle(call) {
    const [read, found] = await named(call, call.query.deleted);
    return textResponse(await versionView(read, found, call.query.format));
  },
});

const referencedBy = route({
  method: 'get',
  path: `${PATH}/referencedby`,
  summary: 'List the schemas that refer to a version',
  access: 'any',
  query: z.object(paging),
  answers: ok('The ids that the key may see', z.array(z.int())),
  async handle(call) {
    const [{ state, access }, { subject, version }] = await named(call);
    const referrers = referrersOf(state, subject, [version]).filter(access.sees);
    const ids = [...new Set(referrers.map(({ id }) => id))].sort((a, b) => a - b);
    return Response.json(pageOf(ids, call.query));
  },
});

const remove = route({
  method: 'delete',
  path: PATH,
  summary: 'Delete a version',
  access: 'contracts',
  query: z.object({ permanent }),
  answers: ok('The number of the version', z.int()),
  async handle(call) {
    const deletion = { ...changing(call, subjectParam(call)), permanent: call.query.permanent };
    const version = await deleteVersion(call.services.registry, deletion, versionParam(call));
    await tellTables(call, deletion.subject);
    return Response.json(version);
  },
});

export const versionRoutes = [list, get, getText, referencedBy, remove];
