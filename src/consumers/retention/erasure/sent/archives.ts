// An archive of several files is never written again. Each file is read as its format, and the
// archive goes whole if one holds a subject.

import { type Archived, filesIn } from '../../../../formats/content/archive.ts';
import type { Ranges } from '../../../../formats/content/source.ts';
import { unlessUnreadable } from './matching.ts';
import type { Finding } from './task.ts';

export const IN_ARCHIVE: Finding = {
  outcome: 'removed',
  reason: 'It is an archive of several files. Of the others, only what has become a batch is kept.',
};

export const archivedIn = async (...file: [Ranges, string?, string?]): Promise<Archived[]> =>
  (await filesIn(...file).catch(unlessUnreadable)) ?? [];
