import * as z from 'zod';
import { type Route, route } from '../route.ts';
import { SCHEMA_TYPES } from './bodies.ts';
import { registrationRoutes } from './registration.ts';
import { schemaRoutes } from './schemas.ts';
import { settingRoutes } from './settings.ts';
import { subjectRoutes } from './subjects.ts';
import { versionRoutes } from './versions.ts';
import { ok } from './views.ts';

function fixedRoute(path: string, summary: string, answer: unknown): Route {
  return route({
    method: 'get',
    path,
    summary,
    access: 'any',
    answers: ok(`Always \`${JSON.stringify(answer)}\``, z.unknown()),
    handle: () => Response.json(answer),
  });
}

/** Confluent Schema Registry's REST API. */
export const registryRoutes: readonly Route[] = [
  fixedRoute('/registry', 'Check that the registry answers', {}),
  fixedRoute('/registry/contexts', 'List the schema contexts', ['.']),
  fixedRoute('/registry/schemas/types', 'List the schema types', SCHEMA_TYPES),
  ...schemaRoutes,
  ...subjectRoutes,
  ...versionRoutes,
  ...registrationRoutes,
  ...settingRoutes,
];
