import {
  OpenAPIRegistry,
  OpenApiGeneratorV31,
  type RouteConfig,
} from '@asteasolutions/zod-to-openapi';
import * as z from 'zod';
import { version } from '../../../package.json';
import { isRegistryPath, problemSchema } from './problem.ts';
import type { Answer, Route } from './route.ts';

const BYTES = { type: 'string', format: 'binary' } as const;

const PROBLEM: Answer = {
  description: 'An error, with a stable `code`',
  schema: problemSchema,
  type: 'application/problem+json',
};

const REGISTRY_ERROR: Answer = {
  description: "An error in the shape that Confluent's clients expect",
  schema: z.object({ error_code: z.int(), message: z.string() }),
};

export function describeApi(routes: readonly Route[]): object {
  const registry = new OpenAPIRegistry();
  registry.registerComponent('securitySchemes', 'key', { type: 'http', scheme: 'bearer' });
  for (const route of routes) registry.registerPath(operationOf(route));
  return new OpenApiGeneratorV31(registry.definitions).generateDocument({
    openapi: '3.1.0',
    info: { title: 'Lakegate', version },
  });
}

function operationOf(route: Route): RouteConfig {
  const { method, path, summary, access } = route;
  const params = Array.from(path.matchAll(/\{(\w+)\}/g), ([, name]) => [name, z.string()]);
  const headers = Object.entries(route.headers ?? {}).map(([name, description]) => [
    name,
    z.string().optional().describe(description),
  ]);
  const answers = { ...route.answers, default: isRegistryPath(path) ? REGISTRY_ERROR : PROBLEM };
  return {
    method,
    path,
    summary,
    tags: [path.split('/')[1] as string],
    security: access === 'public' ? [] : [{ key: [] }],
    'x-right': access,
    request: {
      params: z.object(Object.fromEntries(params)),
      query: route.query as z.ZodObject | undefined,
      headers: z.object(Object.fromEntries(headers)),
      body: bodyOf(route),
    },
    responses: Object.fromEntries(
      Object.entries<Answer>(answers).map(([status, { description, schema, type }]) => [
        status,
        {
          description,
          content: (schema || type) && {
            [type ?? 'application/json']: { schema: schema ?? BYTES },
          },
        },
      ])
    ) as RouteConfig['responses'],
  };
}

function bodyOf({ body, payloadTypes }: Route): NonNullable<RouteConfig['request']>['body'] {
  if (body) return { content: { 'application/json': { schema: body } } };
  if (payloadTypes === undefined) return undefined;
  const content = Object.fromEntries(payloadTypes.map((type) => [type, { schema: BYTES }]));
  return { required: true, content };
}
