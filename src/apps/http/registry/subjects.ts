import * as z from 'zod';
import { LakegateError } from '../../../base/errors/error.ts';
import { candidateOf, versionOf } from '../../../contracts/registry/candidate.ts';
import { deleteSubject } from '../../../contracts/registry/deletion.ts';
import { requireVersions } from '../../../contracts/registry/subjects.ts';
import { route } from '../route.ts';
import { schemaBody, submissionOf } from './bodies.ts';
import { changing, reading, subjectParam } from './call.ts';
import * as query from './queries.ts';
import { ok, versionShape, versionView } from './views.ts';

const { deleted, deletedOnly, format, normalize, paging, permanent, subjectPrefix } = query;

const list = route({
  method: 'get',
  path: '/registry/subjects',
  summary: 'List the subjects',
  access: 'any',
  query: z.object({ subjectPrefix, deleted, deletedOnly, ...paging }),
  answers: ok('The subjects that the key may see', z.array(z.string())),
  async handle(call) {
    const { state, access } = await reading(call);
    const { deleted, deletedOnly } = call.query;
    const subjects = [...state.subjects.keys()].filter(
      (subject) =>
        query.hasPrefix(subject, call.query) &&
        !(deletedOnly && state.find(subject, 'latest')) &&
        state.versionsOf(subject, deleted || deletedOnly).some(access.sees)
    );
    return Response.json(query.pageOf(subjects.sort(), call.query));
  },
});

const lookUp = route({
  method: 'post',
  path: '/registry/subjects/{subject}',
  summary: 'Find the version that a schema is',
  access: 'any',
  query: z.object({ normalize, deleted, format }),
  body: schemaBody,
  answers: ok('The version', versionShape),
  async handle(call) {
    const subject = subjectParam(call);
    const submission = submissionOf(call.body);
    const read = await reading(call);
    const { registry, state, access } = read;
    access.requireSomeOf(subject);
    access.requireReferences(submission.references);
    requireVersions(state, subject, call.query.deleted);
    const candidate = await candidateOf(registry, state, submission);
    const found = versionOf(state, subject, candidate, call.query.deleted);
    if (found && access.sees(found)) {
      return Response.json(await versionView(read, found, call.query.format));
    }
    throw new LakegateError('schema_not_found', `Schema not found under subject "${subject}".`);
  },
});

const withMetadata = route({
  method: 'get',
  path: '/registry/subjects/{subject}/metadata',
  summary: 'Find the latest version whose metadata has these properties',
  access: 'any',
  query: z.object({
    key: z.string().optional().describe('May be repeated, each with its value'),
    value: z.string().optional(),
    deleted,
    format,
  }),
  answers: ok('The version', versionShape),
  async handle(call) {
    const subject = subjectParam(call);
    const read = await reading(call);
    const { registry, state, access } = read;
    access.requireAllOf(subject);
    const { key: keys = [], value: values = [] } = call.c.req.queries();
    const described = requireVersions(state, subject, call.query.deleted)
      .map((entry) => ({ entry, hash: state.schemaOf(entry).metadata }))
      .reverse();
    for (const { entry, hash } of described) {
      const properties = hash && JSON.parse(await registry.texts.read(hash)).properties;
      if (properties && keys.every((key, index) => properties[key] === (values[index] ?? ''))) {
        return Response.json(await versionView(read, entry, call.query.format));
      }
    }
    throw new LakegateError('schema_not_found', `No version of "${subject}" has this metadata.`);
  },
});

const remove = route({
  method: 'delete',
  path: '/registry/subjects/{subject}',
  summary: 'Delete a subject',
  access: 'contracts',
  query: z.object({ permanent }),
  answers: ok('The versions that were deleted', z.array(z.int())),
  async handle(call) {
    const deletion = { ...changing(call, subjectParam(call)), permanent: call.query.permanent };
    return Response.json(await deleteSubject(call.services.registry, deletion));
  },
});

export const subjectRoutes = [list, lookUp, withMetadata, remove];
