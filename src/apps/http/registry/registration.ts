import * as z from 'zod';
import { LakegateError } from '../../../base/errors/error.ts';
import { explainConflict } from '../../../contracts/registry/compatibility.ts';
import { register, testCompatibility } from '../../../contracts/registry/registration.ts';
import { type Route, route } from '../route.ts';
import { schemaBody, submissionOf } from './bodies.ts';
import { changing, reading, subjectParam, tellTables, versionParam } from './call.ts';
import { flag, format, normalize } from './queries.ts';
import { ok, schemaView, versionShape } from './views.ts';

/** Clients send 0 or -1 for a number that they leave to the registry. */
const given = (number?: number | null): number | undefined =>
  number && number > 0 ? number : undefined;

const add = route({
  method: 'post',
  path: '/registry/subjects/{subject}/versions',
  summary: 'Register a schema. A new version needs the `contracts` right',
  access: 'any',
  query: z.object({ normalize, format }),
  body: schemaBody,
  answers: ok(
    'The new version, or the one that the schema already is',
    versionShape.omit({ subject: true })
  ),
  async handle(call) {
    const { body } = call;
    const subject = subjectParam(call);
    const submission = submissionOf(body);
    const read = await reading(call);
    if (!read.state.versionsOf(subject).some(read.access.sees)) changing(call, subject);
    read.access.requireReferences(submission.references);
    const before = read.state.find(subject, 'latest')?.version;
    const { version, schema } = await register(read.registry, subject, submission, {
      id: given(body.id),
      version: given(body.version),
      by: call.caller.name,
      authorize(isImport) {
        // Ids are shared by all streams, so choosing one is a change to the whole registry.
        changing(call, isImport ? null : subject);
        if (!isImport || !body.guid) return;
        throw new LakegateError('invalid_schema', 'A GUID cannot be imported. Leave guid out.');
      },
    });
    const known = read.state.find(subject, version);
    if (known) read.access.require(known);
    if (version > (before ?? 0)) await tellTables(call, subject);
    const view = await schemaView(read, schema, call.query.format);
    return Response.json({ id: schema.id, version, ...view });
  },
});

function compatibilityRoute(path: string, summary: string): Route {
  return route({
    method: 'post',
    path,
    summary,
    access: 'any',
    query: z.object({ normalize, verbose: flag.describe('Give the reasons too') }),
    body: schemaBody,
    answers: ok(
      'The verdict',
      z.object({ is_compatible: z.boolean(), messages: z.array(z.string()).optional() })
    ),
    async handle(call) {
      const subject = subjectParam(call);
      const version = path.endsWith('{version}') ? versionParam(call) : undefined;
      const submission = submissionOf(call.body);
      const { registry, access } = await reading(call);
      access.requireAllOf(subject);
      access.requireReferences(submission.references);
      const conflicts = await testCompatibility(registry, subject, submission, version);
      const messages = call.query.verbose ? conflicts.map(explainConflict) : undefined;
      return Response.json({ is_compatible: conflicts.length === 0, messages });
    },
  });
}

export const registrationRoutes = [
  add,
  compatibilityRoute(
    '/registry/compatibility/subjects/{subject}/versions',
    'Test a schema as registering it would'
  ),
  compatibilityRoute(
    '/registry/compatibility/subjects/{subject}/versions/{version}',
    'Test a schema against one version'
  ),
];
