import { createReadStream } from 'node:fs';
import type { UploadUrl } from '../../../sources/uploads/urls.ts';
import { type Gateway, isAnswer } from '../gateway.ts';
import { startProgress } from '../progress.ts';
import type { StateFile } from '../state-file.ts';
import { callWithRetries } from '../waiting.ts';
import { BlocksLost, sendBlocks } from './blocks.ts';
import { type LocalFile, requireUnchanged } from './local-file.ts';
import type { UploadState } from './state.ts';

export interface Upload {
  readonly gateway: Gateway;
  readonly file: LocalFile;
  readonly stream: string;
  readonly name: string;
  readonly corrects: string | undefined;
  readonly parallel: number;
  readonly saved: StateFile<UploadState>;
}

/** Gets the file into the lake, from where an earlier run stopped, and returns its batch's id. */
export async function sendFile(upload: Upload): Promise<string> {
  const earlier = upload.saved.read();
  if (earlier?.stamp === upload.file.stamp) {
    try {
      return await resume(upload, earlier);
    } catch (error) {
      if (!(error instanceof BlocksLost || isAnswer(error, 'not_found', 'upload_closed')))
        throw error;
      console.error('The earlier upload has expired. Starting over.');
    }
  } else if (earlier) {
    console.error('The file has changed since the earlier upload. Starting over.');
  }
  return start(upload);
}

async function start(upload: Upload): Promise<string> {
  const { gateway, stream, name, corrects, file } = upload;
  let opened: UploadUrl;
  try {
    const body = { name, corrects, size: file.size };
    opened = await callWithRetries(gateway, 'POST', `/uploads/${stream}`, { body, attempts: 3 });
  } catch (error) {
    if (!isAnswer(error, 'not_configured')) throw error;
    console.error(`${error.message}\nSending through the gateway instead, which cannot resume.`);
    return putThroughGateway(upload);
  }
  const state: UploadState = { format: 1, batch: opened.batch, stamp: file.stamp, staged: [] };
  if (!upload.saved.write(state)) {
    console.error('This upload cannot be resumed. Set XDG_STATE_HOME to a folder you can write.');
  }
  await transfer(upload, state, opened.url);
  return complete(upload, state);
}

async function resume(upload: Upload, state: UploadState): Promise<string> {
  try {
    const url = await renew(upload, state);
    console.error(`Resuming the upload of batch ${state.batch}.`);
    await transfer(upload, state, url);
  } catch (error) {
    if (!(isAnswer(error, 'upload_closed') && Reflect.get(error.body, 'complete'))) throw error;
  }
  return complete(upload, state);
}

function transfer(upload: Upload, state: UploadState, url: string): Promise<void> {
  return sendBlocks({
    ...upload,
    url,
    staged: new Set(state.staged),
    onStaged(block) {
      state.staged.push(block);
      upload.saved.write(state);
    },
    renew: () => renew(upload, state),
  });
}

async function renew({ gateway, stream }: Upload, { batch }: UploadState): Promise<string> {
  return (await callWithRetries<UploadUrl>(gateway, 'POST', `/uploads/${stream}/${batch}/renew`))
    .url;
}

async function complete({ gateway, stream }: Upload, { batch }: UploadState): Promise<string> {
  return (
    await callWithRetries<{ batch: string }>(
      gateway,
      'POST',
      `/uploads/${stream}/${batch}/complete`
    )
  ).batch;
}

async function putThroughGateway(upload: Upload): Promise<string> {
  const { gateway, stream, name, corrects, file } = upload;
  const progress = startProgress(file.size, 'bytes');
  // Each chunk is checked before it goes, so a file that changes never arrives whole.
  async function* body(): AsyncGenerator<Uint8Array> {
    for await (const chunk of createReadStream(file.path, { highWaterMark: 1024 * 1024 })) {
      await requireUnchanged(file);
      yield chunk;
      progress.advance(chunk.length);
    }
  }
  try {
    const options = {
      method: 'PUT',
      headers: { 'content-length': String(file.size) },
      body: body(),
    };
    const query = corrects === undefined ? '' : `?${new URLSearchParams({ corrects })}`;
    const path = `/files/${stream}/${encodeURIComponent(name)}${query}`;
    return (await gateway.send<{ batch: string }>(path, options)).batch;
  } catch (error) {
    await requireUnchanged(file);
    throw error;
  } finally {
    progress.stop();
  }
}
