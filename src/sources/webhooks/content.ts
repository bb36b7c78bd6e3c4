import { withClaim } from '../../base/memory.ts';
import { UNCLAIMED_BYTES } from '../../formats/decode.ts';
import { formWorkingBytes, isForm, jsonOfForm, payloadOfForm } from './form.ts';
import type { Scheme } from './scheme.ts';
import { withoutTokens } from './tokens.ts';

/** In these, no byte of a character is one of JSON's signs, so a form's JSON can keep the label. */
const CHARSET = /;\s*charset="?(iso-8859-\d+|windows-125\d)/i;

/** A webhook's body as the spool, quarantine and the pipeline get it. */
export interface Content {
  readonly body: Uint8Array;
  readonly contentType: string | undefined;
}

/** Makes JSON of a form, and takes the sender's tokens out. It overwrites the body. */
export async function contentOf(scheme: Scheme, sent: Content): Promise<Content> {
  const { body, contentType } = (await formOf(scheme, sent)) ?? sent;
  const { tokens, split } = scheme;
  if (tokens.length === 0) return { body, contentType };
  const pointers = split ? tokens.flatMap((pointer) => [pointer, `/*${pointer}`]) : tokens;
  return { body: withoutTokens(body, pointers), contentType };
}

/** Small bodies claim nothing, so that a full isolate can spool them. */
export async function withFormMemory<Result>(
  body: Uint8Array,
  work: () => Result
): Promise<Result> {
  return body.length > UNCLAIMED_BYTES ? withClaim(formWorkingBytes(body), work) : work();
}

async function formOf({ jsonFields }: Scheme, sent: Content): Promise<Content | undefined> {
  const body =
    payloadOfForm(sent.body, sent.contentType, jsonFields) ??
    (isForm(sent.body, sent.contentType) &&
      (await withFormMemory(sent.body, () => jsonOfForm(sent.body, jsonFields))));
  if (!body) return undefined;
  const charset = CHARSET.exec(sent.contentType ?? '')?.[1];
  return { body, contentType: `application/json${charset ? `; charset=${charset}` : ''}` };
}
