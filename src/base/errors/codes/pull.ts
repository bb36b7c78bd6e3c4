import type { CodeTable } from '../kind.ts';

export const pullCodes = {
  pull_running: ['conflict', 'Another run of the pull has not ended'],
  pull_changed: ['conflict', "The pull's settings changed while it ran"],
  pull_source_failed: ['unavailable', 'The source did not answer, broke off or reported a fault'],
  pull_throttled: ['throttled', 'The source keeps asking for a pause'],
  pull_refused: ['rejected', 'The source refused the request, or pointed somewhere unsafe'],
  pull_bad_response: ['rejected', "The source's answer is not the data that the pull expects"],
  pull_paging_loop: ['rejected', "The source's pages do not come to an end"],
  pull_misconfigured: ['rejected', "A setting of the pull does not fit the source's pages"],
  pull_source_shifted: ['rejected', "The source's list changes faster than it can be paged"],
  pull_secret_echoed: ['rejected', "The source's data holds the pull's secret"],
  pull_too_large: ['too_large', 'A page, a folder or a list of parameters is too large'],
  pull_batch_failed: ['rejected', 'What the pull fetched is in the lake, but its batch failed'],
} as const satisfies CodeTable;
