import type { SchemaText } from '../../formats/schema-text.ts';
import { sha256 } from '../../lake/digest.ts';
import compiler from './isolate-entry.ts?source';

/** Late enough to allow `new Function` at start-up. */
const COMPATIBILITY_DATE = '2026-04-26';
const MAIN = `
import { contractWorker } from './compiler.js';
import schema from './schema.txt';
export default contractWorker(JSON.parse(schema));`;

const compilerHash = sha256(compiler);

/** The loader keeps Workers by name, so the name covers both the schema and this release. */
export function isolateFor({ type, text, references, dialect }: SchemaText): {
  name: string;
  code: () => WorkerLoaderWorkerCode;
} {
  const json = (): string => JSON.stringify({ type, text, references, dialect });
  return {
    name: `contract-${sha256(compilerHash + json())}`,
    code: () => ({
      compatibilityDate: COMPATIBILITY_DATE,
      mainModule: 'main.js',
      modules: { 'main.js': MAIN, 'compiler.js': compiler, 'schema.txt': { text: json() } },
      globalOutbound: null,
    }),
  };
}
