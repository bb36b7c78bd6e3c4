import { LakegateError } from '../../base/errors/error.ts';

/** The longest that Chromium keeps a preflight's answer. */
const MAX_AGE_SECONDS = 7200;
const EXPOSED = /^(lakegate-.*|retry-after|location|etag)$/;

function allowedOrigin(request: Request, origins: readonly string[]): string | undefined {
  if (origins.includes('*')) return '*';
  const origin = request.headers.get('origin');
  return origins.find((each) => each === origin);
}

/** A preflight has no key, so Segment's API lets every page ask, and checks the key's origins then. */
export function originsOfPath(path: string): readonly string[] | undefined {
  return path.startsWith('/v1/') ? ['*'] : undefined;
}

export function isPreflight(request: Request): boolean {
  return request.method === 'OPTIONS' && request.headers.has('access-control-request-method');
}

/** Needs no key, since a browser sends none with it. The request that follows is checked. */
export function preflightAnswer(request: Request, origins: readonly string[]): Response {
  if (allowedOrigin(request, origins) === undefined) {
    throw new LakegateError('forbidden', 'This origin is not in cors.origins.');
  }
  const headers = {
    'access-control-allow-methods': 'GET, POST, PUT, DELETE',
    'access-control-allow-headers': request.headers.get('access-control-request-headers') ?? '',
    'access-control-max-age': String(MAX_AGE_SECONDS),
  };
  return new Response(null, { status: 204, headers });
}

/** Errors get the headers too, or a page could not read why it was refused. Cookies never count. */
export function withCors(answer: Response, request: Request, origins: readonly string[]): Response {
  // The headers of a fetched or redirecting answer cannot be changed.
  const response = new Response(answer.body, answer);
  const { headers } = response;
  headers.append('vary', 'Origin');
  const origin = allowedOrigin(request, origins);
  if (origin === undefined) return response;
  const exposed = [...headers.keys()].filter((name) => EXPOSED.test(name));
  headers.set('access-control-allow-origin', origin);
  if (exposed.length > 0) headers.set('access-control-expose-headers', exposed.join(', '));
  return response;
}
