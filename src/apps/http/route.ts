import type { Context } from 'hono';
import type * as z from 'zod';
import type { Background } from '../../base/invocation.ts';
import type { Caller, Right } from '../../operations/access/caller.ts';
import type { Services } from '../worker/services.ts';

export interface Call<Query = unknown, Body = unknown> {
  readonly c: Context;
  readonly services: Services;
  readonly caller: Caller;
  readonly query: Query;
  readonly body: Body;
  readonly background: Background;
  /** Members for this request's log line. Never payload text. */
  readonly log: Record<string, string | number | undefined>;
  /** The access check, for a route that `takesWriteKey`. Until then, `caller` is anonymous. */
  identify(key: string): Promise<Caller>;
}

export interface Answer {
  readonly description: string;
  readonly schema?: z.ZodType;
  /** The media type, when it is not JSON. */
  readonly type?: string;
}

/** One definition serves the router, the access check and the OpenAPI document. */
export interface Route<Query = unknown, Body = unknown> {
  readonly method: 'get' | 'post' | 'put' | 'delete' | 'options';
  /** As OpenAPI writes it. A parameter named `{path}` takes slashes too. */
  readonly path: string;
  readonly summary: string;
  /**
   * The right that the key must hold, or `any` for a valid key. A route with `{source}/{type}` has
   * it checked on that stream; any other calls `caller.require` once it knows the stream.
   */
  readonly access: Right | 'any' | 'public';
  /**
   * Set for Segment's API, whose key may be in the body: `handle` finds it and calls `identify`.
   * No other route takes a publishable key.
   */
  readonly takesWriteKey?: true;
  readonly query?: z.ZodType<Query>;
  /** A JSON body, parsed before `handle` runs whatever its Content-Type. */
  readonly body?: z.ZodType<Body>;
  /** The media types of a body that `handle` reads itself. */
  readonly payloadTypes?: readonly string[];
  /** Request headers, each with its description. */
  readonly headers?: Readonly<Record<string, string>>;
  readonly answers: Readonly<Record<number, Answer>>;
  handle(call: Call<Query, Body>): Response | Promise<Response>;
}

export function route<Query, Body>(definition: Route<Query, Body>): Route {
  return definition;
}

export function param({ c }: Pick<Call, 'c'>, name: string): string {
  return c.req.param(name) as string;
}
