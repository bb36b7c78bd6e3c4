import { resolve } from 'node:path';
import { refuseMistakes } from '../../../contracts/language.ts';
import { compileSchema, type SourceCache } from '../../../contracts/validation/compiler/compile.ts';
import { mistakesIn } from '../../../contracts/validation/schema/mistakes.ts';
import type { SchemaText } from '../../../formats/schema-text.ts';
import { sha256 } from '../../../lake/digest.ts';
import { contractFiles } from './contract-files.ts';
import { type CompiledContract, contractModules, moduleNameOf } from './contract-modules.ts';
import type { Project } from './load.ts';
import { inSchemaFile, readSchemaFile, type TextCache } from './schema-files.ts';

const VERSION_LENGTH = 12;

export interface BuiltContracts {
  /** ES modules by file name, written beside the Worker's entry. */
  readonly modules: Readonly<Record<string, string>>;
  /** JavaScript for `Deployment.contracts`. It may `import('./name')` those modules. */
  readonly expression: string;
}

/** Compiles the configuration's schema files. A schema that cannot be used fails the build. */
export async function buildContracts(project: Project): Promise<BuiltContracts> {
  const texts: TextCache = new Map();
  const sources: SourceCache = new Map();
  const contracts: CompiledContract[] = [];
  const entries: string[] = [];
  for (const file of contractFiles(project)) {
    const schema = await readSchemaFile(resolve(project.folder, file), texts);
    const version = versionOf(schema);
    const compiled = await inSchemaFile(file, () => compileSchema(schema, sources));
    await inSchemaFile(file, () => refuseMistakes(mistakesIn(schema)));
    contracts.push({ version, schema, ...compiled });
    const load = `() => import('./${moduleNameOf(version)}')`;
    entries.push(`[${JSON.stringify(file)}]: { version: '${version}', load: ${load} }`);
  }
  return { modules: contractModules(contracts), expression: `{${entries.join(',\n')}}` };
}

/** The texts are canonical, so a file keeps its version when it is only reformatted. */
function versionOf({ text, references }: SchemaText): string {
  const named = references.map((reference) => `${reference.name}\n${reference.text}`).sort();
  return sha256([text, ...named].join('\n')).slice(0, VERSION_LENGTH);
}
