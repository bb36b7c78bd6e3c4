import {
  type Incompatibility,
  refuseMistakes,
  type SchemaChange,
} from '../../../contracts/language.ts';
import { loadLanguage } from '../../../contracts/registry/languages.ts';
import { problemsAt, versionsCovered } from '../../../contracts/registry/levels.ts';
import type { Level } from '../../../contracts/registry/log/changes.ts';
import { compileInProcess } from '../../../contracts/validation/in-process.ts';
import type { Dialect } from '../../../formats/schema-text.ts';
import { inSchemaFile } from '../project/schema-files.ts';
import type { RemoteRegistry } from './registry.ts';
import type { Entry } from './schema-set.ts';
import type { Trial } from './trial.ts';

export interface Problem extends Incompatibility {
  readonly version: number;
  readonly direction: SchemaChange['direction'];
}

export interface Verdict {
  readonly file: string;
  readonly subject: string;
  readonly status: 'new' | 'unchanged' | 'compatible' | 'incompatible' | 'registered';
  readonly level: Level;
  /** The subject's latest version before this command. */
  readonly latest?: number | undefined;
  /** Set once the registry has the file. */
  readonly version?: number;
  readonly id?: number;
  readonly problems: readonly Problem[];
  /** Set when the registry has the file, but reads it otherwise than it would a new version. */
  readonly dialect?: Dialect;
  /** What its author should know, although it decides nothing. */
  readonly notes?: readonly string[];
  readonly samples?: Trial | undefined;
}

const NOT_LATEST =
  'To make it the latest, change the file, if only its description, or delete the later versions.';
const OLD_DIALECT =
  'That version is in dialect 1, which ignores "nullable" and the keywords beside "$ref". To have them hold, change the file, if only by a "$comment", and push it.';

/**
 * What registering the file would do. The comparison runs here, with the registry's own code,
 * because the registry cannot judge a schema whose references it does not have yet.
 */
export async function verdictOn(entry: Entry, registry: RemoteRegistry): Promise<Verdict> {
  const { file, subject, schema: candidate } = entry;
  const [rules, history, known] = await Promise.all([
    registry.rules(subject),
    registry.history(subject),
    registry.lookUp(entry),
  ]);
  const { compatibilityLevel: level, compatibilityPolicy: policy = 'STRICT' } = rules;
  const verdict = { file, subject, level, latest: history[0], problems: [] };
  const language = await loadLanguage(candidate.type, compileInProcess);
  const mistakes = (await language.mistakesIn?.(candidate)) ?? [];
  if (known) {
    const { id, version, dialect } = known;
    const isOutdated = dialect === 1 && (await language.dependsOnDialect?.(candidate));
    const notes = [
      ...mistakes,
      ...(isOutdated ? [OLD_DIALECT] : []),
      ...(entry.streams && version !== history[0] ? [NOT_LATEST] : []),
    ];
    return {
      ...verdict,
      status: 'unchanged',
      id,
      version,
      ...(isOutdated && { dialect }),
      ...(notes.length > 0 && { notes }),
    };
  }
  await inSchemaFile(file, () => refuseMistakes(mistakes));
  if (history.length === 0) return { ...verdict, status: 'new' };

  for (const version of versionsCovered(level, history)) {
    const earlier = await registry.schemaAt(subject, version);
    const found = await problemsAt(level, { earlier, candidate, policy }, language);
    const problems = found.map(({ direction, problem }) => ({ version, direction, ...problem }));
    if (problems.length > 0) return { ...verdict, status: 'incompatible', problems };
  }
  return { ...verdict, status: 'compatible' };
}
