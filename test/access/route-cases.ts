// What the walk over every route cannot tell from the OpenAPI document. A route that is not named
// here must answer 403 to a key of another stream.

export const PUBLIC = [
  'GET /healthz',
  'GET /openapi.json',
  'GET /console',
  'GET /v1/projects/{writeKey}/settings',
];

/** These take a signature or a secret of their own in place of a key, and answer 401 without it. */
export const SIGNED = [
  'POST /webhooks/{source}',
  'GET /webhooks/{source}',
  'POST /uploads/events',
  'OPTIONS /uploads/events',
];

/** Answers other than 403 that a key of another stream may get. They must show nothing. */
export const OUTSIDER_STATUS: Record<string, number> = {
  // It takes two texts and no stream, and these two are paths.
  'POST /diff': 400,
  'GET /contracts': 200,
  'GET /contracts/{version}': 404,
  'GET /keys': 200,
  'GET /keys/self': 200,
  'GET /keys/{id}': 404,
  'GET /keys/{id}/issued': 404,
  'POST /keys/{id}/rotate': 404,
  'DELETE /keys/{id}': 404,
  'GET /pulls': 200,
  'GET /registry': 200,
  'GET /registry/config': 200,
  'GET /registry/contexts': 200,
  'GET /registry/mode': 200,
  'GET /registry/schemas': 200,
  'GET /registry/schemas/types': 200,
  'GET /registry/subjects': 200,
  'GET /streams': 200,
  'GET /suppressions': 200,
  'DELETE /suppressions/{id}': 404,
  'GET /tables': 200,
};

export interface Seeded {
  path: string;
  key: string;
  batch: string;
  /** One that is still open. */
  upload: string;
  guid: string;
}

/**
 * What points each path parameter, query parameter and body member at the stream vault/secrets, by
 * its name. `/first-segment name` comes before the plain name.
 */
export const valuesFor = (seeded: Seeded): Record<string, unknown> => ({
  source: 'vault',
  type: 'secrets',
  stream: 'vault/secrets',
  streams: ['vault/secrets'],
  rights: ['read'],
  name: 'file.json',
  path: seeded.path,
  prefix: 'raw/vault/',
  '/deliveries sink': 'hook',
  '/deliveries letter': '0'.repeat(32),
  '/deliveries ids': ['0'.repeat(32)],
  '/records key': 'kept',
  '/diff from': seeded.path,
  '/diff to': seeded.path,
  batch: seeded.batch,
  corrects: seeded.batch,
  '/uploads batch': seeded.upload,
  '/uploads secret': 'not-the-event-secret',
  '/history key': 'A-1',
  '/batches from': seeded.batch,
  '/batches id': seeded.batch,
  '/keys id': seeded.key,
  '/pulls name': 'vault',
  '/pulls id': 'none',
  '/events segment': 'raw/vault/secrets/events/0-0-0.ndjson.gz',
  '/events id': 'kept',
  '/v1 call': 'batch',
  '/v1 writeKey': 'any',
  '/ingest id': 'new',
  '/erasures id': 'kept',
  '/suppressions streams': 'vault/secrets',
  '/suppressions where': { '/email': 'ada@example.com' },
  '/suppressions id': 'none',
  '/contracts version': '0'.repeat(12),
  '/registry id': 1,
  '/registry guid': seeded.guid,
  '/registry subject': 'vault.secrets-value',
  '/registry version': 1,
  '/registry schema': '{"type":"object"}',
  '/registry schemaType': 'JSON',
  '/registry compatibility': 'NONE',
  '/registry mode': 'READONLY',
});

/** So a run of the pull fails before it sends anything. */
const UNSET = { type: 'bearer', secret: 'NOT_SET' };

export const CONFIG = {
  pulls: { vault: { stream: 'vault/secrets', url: 'https://vault.invalid/', auth: UNSET } },
  sources: {
    vault: {
      webhook: {
        preset: 'github',
        secrets: ['VAULT_SECRET'],
        challenge: { query: 'challenge', token: { query: 'token', secret: 'VAULT_SECRET' } },
      },
    },
  },
};

export const ENV = {
  VAULT_SECRET: 'a-webhook-secret-0123456789',
  LAKE_EVENT_SECRET: 'an-event-secret-0123456789',
};
