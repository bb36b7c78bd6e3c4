import { Composer, type CST, type Document, type ErrorCode } from 'yaml';
import type { Source } from './source.ts';
import { syntaxError } from './syntax-errors.ts';

type ErrorSource = number | readonly number[] | { readonly offset: number };

/** The library's composer, made to stop at the first fault and to leave every scalar as text. */
export function strictComposer(source: Source): Composer {
  const composer = new Composer({
    schema: 'failsafe',
    resolveKnownTags: false,
    merge: false,
    keepSourceTokens: true,
    // Its check takes quadratic time, and misses keys that collide only in JSON.
    uniqueKeys: false,
  });
  let first: Error | undefined;
  // Left alone it gathers an Error for each fault and warning, without bound.
  const onError = (at: ErrorSource, code: ErrorCode, message: string, warning?: boolean): void => {
    if (warning) return;
    const offset = typeof at === 'number' ? at : 'offset' in at ? at.offset : at[0];
    first ??= syntaxError(source, offset ?? 0, code, message);
    throw first;
  };
  return Object.assign(composer, { onError });
}

/** Composes one document, with the directives that came before it. */
export function composeDocument(
  source: Source,
  directives: readonly CST.Directive[],
  token: CST.Document
): Document.Parsed {
  const [document] = strictComposer(source).compose([...directives, token]);
  return document as Document.Parsed;
}
