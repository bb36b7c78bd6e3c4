type Values = Readonly<Record<string, string | number | boolean | undefined>>;

/** A problem document, or the registry's own form of error. */
interface Problem {
  readonly code?: string;
  readonly detail?: string;
  readonly message?: string;
  readonly line?: number;
  readonly column?: number;
}

export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly problem: Problem
  ) {
    super(problem.detail ?? problem.message ?? `The gateway answered ${status}.`);
  }
}

let key = '';
let onRefused: (error: ApiError) => void = () => {};

export function presentKey(secret: string, whenRefused: typeof onRefused): void {
  key = secret;
  onRefused = whenRefused;
}

export function withQuery(path: string, values: Values = {}): string {
  const given = Object.entries(values).filter(([, value]) => value !== undefined && value !== '');
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return given.length > 0 ? `${path}?${query}` : path;
}

/** Encodes each value in a path, so that no link can steer the key's request to another route. */
export function at(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  const segments = values.map((value) => {
    if (/^\.{0,2}$/.test(String(value))) throw new Error(`"${value}" is not a name.`);
    return encodeURIComponent(value);
  });
  return String.raw({ raw: parts }, ...segments);
}

/** For a lake path or a stream, whose slashes stay. */
export function under(route: string, path: string): string {
  return [route, ...path.split('/').map((segment) => at`${segment}`)].join('/');
}

export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const presented = key;
  const headers = new Headers(init.headers);
  headers.set('authorization', `Bearer ${presented}`);
  const response = await fetch(path, { ...init, headers, cache: 'no-store' }).catch(() => {
    throw new Error('The gateway cannot be reached. Check your connection.');
  });
  if (response.ok) return response;
  const error = new ApiError(response.status, await response.json().catch(() => ({})));
  if (response.status === 401 && presented === key) onRefused(error);
  throw error;
}

/** Never for payloads, whose numbers `JSON.parse` would round. */
export async function get<Answer>(path: string, signal?: AbortSignal): Promise<Answer> {
  return (await request(path, { signal })).json();
}

export async function send<Answer>(method: string, path: string, body?: object): Promise<Answer> {
  const headers = { 'content-type': 'application/json' };
  return (await request(path, { method, headers, body: JSON.stringify(body) })).json();
}

/** As bytes of no type, so that a browser never opens a producer's file as a page of this origin. */
export async function download(path: string, name: string): Promise<void> {
  const bytes = await (await request(path)).blob();
  const href = URL.createObjectURL(new Blob([bytes], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
