import { toHttpHeadersLike } from '@azure/core-http-compat';
import { createHttpHeaders, createPipelineRequest } from '@azure/core-rest-pipeline';
import { type IHttpClient, QueueClient } from '@azure/storage-queue';
import type { SettingsOf } from '../../../operations/config/settings/sinks.ts';
import type { Link } from '../link.ts';
import { type Access, sasUrlOf } from '../secrets.ts';
import { type Send, sendEach } from '../sending.ts';
import { type Notice, thatFit } from './notice.ts';

/** A message holds 64 KB, and base64 adds a third. */
const MAX_NOTICE_BYTES = 48 * 1024;
/** By default, the queue would drop a message after seven days. */
const NEVER_EXPIRES = { messageTimeToLive: -1 };

export function storageQueue(settings: SettingsOf<'storage-queue'>, access: Access): Send<Notice> {
  const { link } = access;
  const queue = new QueueClient(sasUrlOf(access, settings.sasUrl, 'queue').href, undefined, {
    httpClient: httpClientOf(link),
    retryOptions: { maxTries: 1 },
  });
  return (notices, tally) =>
    sendEach(thatFit(notices, MAX_NOTICE_BYTES, tally), tally, ({ body }) =>
      link.guard(() => queue.sendMessage(Buffer.from(body).toString('base64'), NEVER_EXPIRES))
    );
}

/** This SDK still takes the older kind of HTTP client. */
function httpClientOf({ httpClient }: Link): IHttpClient {
  return {
    async sendRequest(request) {
      const { url, method, body } = request;
      const headers = createHttpHeaders(request.headers.rawHeaders());
      const answer = await httpClient.sendRequest(
        createPipelineRequest({ url, method, headers, body })
      );
      return { ...answer, request, headers: toHttpHeadersLike(answer.headers) };
    },
  };
}
