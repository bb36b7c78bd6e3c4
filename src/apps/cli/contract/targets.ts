import { relative, resolve, sep } from 'node:path';
import { subjectOf } from '../../../contracts/names.ts';
import { parseStream } from '../../../lake/stream.ts';
import { streamsUsing, usesFile } from '../../../operations/config/contract-streams.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import type { GatewayOptions } from '../gateway.ts';
import { contractFiles } from '../project/contract-files.ts';
import { loadProject, type Project } from '../project/load.ts';

/** A schema file, and where it belongs in the registry. */
export interface Target {
  readonly path: string;
  readonly subject: string;
  /** The stream, or pattern of streams, whose payloads it describes. */
  readonly streams?: string | undefined;
  /** Leaves out the streams of a pattern that have a contract of their own. */
  readonly covers?: (stream: string) => boolean;
}

export interface Selection {
  readonly stream?: string;
  readonly subject?: string;
}

/** The subject of a file that belongs to no single stream. */
export const pathSubject = (path: string, folder: string): string =>
  relative(folder, path).replaceAll(sep, '/');

export function targetsOf(
  files: readonly string[],
  selection: Selection,
  project: Project
): Target[] {
  const stream = selection.stream === undefined ? undefined : parseStream(selection.stream);
  const subject =
    selection.subject ?? (stream && subjectOf(stream, settingsOf(project.config, stream).contract));
  if (subject !== undefined && files.length > 1)
    throw new Error('With --stream or --subject, name one file.');
  if (subject !== undefined && files[0])
    return [{ path: resolve(files[0]), subject, streams: stream }];

  const configured = configuredTargets(project);
  const selected = (keep: (target: Target) => boolean, otherwise: string): Target[] => {
    const targets = configured.filter(keep);
    if (targets.length === 0) throw new Error(otherwise);
    return targets;
  };
  if (files.length > 0) {
    return files.flatMap((file) =>
      selected(
        ({ path }) => path === resolve(file),
        `The configuration does not name ${file}. Give --stream or --subject.`
      )
    );
  }
  return selected(
    (target) => subject === undefined || target.subject === subject,
    `The configuration names no contract file${subject ? ` for ${subject}` : ''}. Name a file, with --stream or --subject.`
  );
}

function configuredTargets(project: Project): Target[] {
  const { config, folder } = project;
  return contractFiles(project).flatMap((file) => {
    const path = resolve(folder, file);
    const covers = (stream: string): boolean => usesFile(config, stream, file);
    return streamsUsing(config, file).map((streams) =>
      streams.includes('*')
        ? { path, subject: pathSubject(path, folder), streams, covers }
        : { path, subject: subjectOf(parseStream(streams)), streams }
    );
  });
}

export interface Options extends GatewayOptions, Selection {
  readonly config?: string;
  readonly samples?: number;
  readonly closed?: boolean;
  readonly strict?: boolean;
  readonly csv?: readonly string[];
  readonly xml?: readonly string[];
  readonly json?: boolean;
}

export function select(files: string[], options: Options): [Target[], Project] {
  const project = loadProject(options.config);
  return [targetsOf(files, options, project), project];
}
