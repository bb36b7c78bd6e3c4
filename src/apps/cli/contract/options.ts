import type { GatewayOptions } from '../gateway.ts';
import { loadProject, type Project } from '../project/load.ts';
import { type Selection, type Target, targetsOf } from './targets.ts';

export interface Options extends GatewayOptions, Selection {
  readonly config?: string;
  readonly samples?: number;
  readonly closed?: boolean;
  readonly strict?: boolean;
  readonly csv?: readonly string[];
  readonly json?: boolean;
}

export function select(files: string[], options: Options): [Target[], Project] {
  const project = loadProject(options.config);
  return [targetsOf(files, options, project), project];
}
