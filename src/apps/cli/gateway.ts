import { existsSync, readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import type { Command } from 'commander';
import { retryAfterSeconds } from '../../base/retry.ts';
import type { Page } from '../../lake/lake.ts';
import { everyItem } from '../../lake/pages.ts';
import {
  checkKey,
  checkUrl,
  jsonIn,
  unexpectedMessage,
  unreachableMessage,
} from '../client/connection.ts';
import { adminKeyFile, localUrl } from './local.ts';
import { bytesOf, type RequestOptions, request } from './request.ts';

export interface GatewayAddress {
  readonly url?: string;
}

export interface GatewayOptions extends GatewayAddress {
  readonly json?: boolean;
}

export function withGatewayOptions(command: Command): Command {
  return command
    .option('--url <url>', 'the gateway (default: $LAKEGATE_URL, or the local one)')
    .addHelpText('after', '\nThe key is read from LAKEGATE_KEY or LAKEGATE_ADMIN_KEY.');
}

/** An error answer. `body` is a problem document, or a registry error. */
export class GatewayError extends Error {
  constructor(
    readonly status: number,
    readonly body: { code?: string; error_code?: number; detail?: string; message?: string },
    readonly retryAfter?: number
  ) {
    const told = body.detail ?? body.message;
    super(told ? `${told} (${body.code ?? status})` : unexpectedMessage(status));
  }
}

export function isAnswer(error: unknown, ...codes: string[]): error is GatewayError {
  return error instanceof GatewayError && codes.includes(error.body.code ?? '');
}

/** A running gateway, as the commands call it. */
export class Gateway {
  readonly url: string;
  readonly key: string;
  hasAnswered = false;

  constructor(options: GatewayAddress) {
    this.url = checkUrl(options.url || process.env.LAKEGATE_URL || localUrl());
    // The local key is for the local gateway only.
    const isLocal = this.url === localUrl();
    const hasLocalKey = isLocal && existsSync(adminKeyFile());
    const key =
      process.env.LAKEGATE_KEY ||
      process.env.LAKEGATE_ADMIN_KEY ||
      (hasLocalKey ? readFileSync(adminKeyFile(), 'utf8').trim() : '');
    if (key === '') {
      const otherwise = isLocal ? ', or run this in the folder where "lakegate dev" runs' : '';
      throw new Error(`Set LAKEGATE_KEY to a key for ${this.url}${otherwise}.`);
    }
    this.key = checkKey(key);
  }

  /** The answer, to be read as it comes. Throws a `GatewayError` for any but a gateway's 2xx. */
  async open(path: string, options: RequestOptions = {}): Promise<IncomingMessage> {
    const headers = { authorization: `Bearer ${this.key}`, ...options.headers };
    const answer = await request(this.url + path, { ...options, headers }).catch((cause) => {
      const advice = cause.code === 'ECONNREFUSED' ? ' Start one, or give --url.' : '';
      throw new Error(unreachableMessage(this.url, cause) + advice, { cause });
    });
    this.hasAnswered = true;
    const status = answer.statusCode as number;
    // A login page in front of the gateway answers 200 too.
    if (status < 300 && !answer.headers['content-type']?.startsWith('text/html')) return answer;
    const body = await bytesOf(answer).catch(() => '');
    const retryAfter = retryAfterSeconds({ get: () => answer.headers['retry-after'] ?? null });
    throw new GatewayError(status, status < 400 ? {} : Object(jsonIn(String(body))), retryAfter);
  }

  async bytes(path: string): Promise<Buffer> {
    return bytesOf(await this.open(path));
  }

  object(path: string): Promise<Buffer> {
    return this.bytes(objectPath(path));
  }

  /** For a body that is not JSON, with an answer that is. */
  async send<Answer>(path: string, options: RequestOptions): Promise<Answer> {
    const answer = await this.open(path, options);
    const value = jsonIn(String(await bytesOf(answer)));
    if (value === undefined) throw new GatewayError(answer.statusCode as number, {});
    return value as Answer;
  }

  json<Answer>(method: string, path: string, body?: unknown): Promise<Answer> {
    const headers = { 'content-type': 'application/json' };
    return this.send(path, { method, headers, body: JSON.stringify(body) });
  }

  /** The items of a listing, up to `most`. A page is asked for when its first item is. */
  async *items<Item>(path: string, query: object = {}, most = Infinity): AsyncGenerator<Item> {
    let count = 0;
    const pageAt = (cursor?: string): Promise<Page<Item>> =>
      this.json('GET', `${path}?${queryOf({ ...query, cursor })}`);
    for await (const item of everyItem(pageAt)) {
      yield item;
      if (++count === most) return;
    }
  }
}

export const objectPath = (path: string): string =>
  `/objects/${encodeURIComponent(path).replaceAll('%2F', '/')}`;

/** A query string of the members that are set. */
export function queryOf(members: Readonly<Record<string, unknown>>): URLSearchParams {
  const set = Object.entries(members).filter(([, value]) => value !== undefined);
  return new URLSearchParams(set.map(([name, value]) => [name, String(value)]));
}
