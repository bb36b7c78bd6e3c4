import type { LogLocation } from '../../../lake/log/definition.ts';
import { LogFiles } from '../../../lake/log/files.ts';

export const location: LogLocation = {
  root: 'system/registry',
  name: 'registry',
  newestFormat: 2,
  codes: { unreadable: 'registry_unreadable', busy: 'registry_busy' },
};

export const files = new LogFiles(location);

export function textPath(hash: string): string {
  return `${location.root}/texts/${hash}`;
}
