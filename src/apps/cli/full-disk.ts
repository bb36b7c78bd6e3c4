/** As Node, the C library and SQLite word it. A quota or a limit on file size is the same to a user. */
const FULL_DISK =
  /\b(ENOSPC|EDQUOT|EFBIG|SQLITE_FULL)\b|No space left on device|Dis[ck] quota exceeded|File too large/i;

/** Whether an error of the system, or a line that another program printed, tells of a full disk. */
export const isFullDisk = (report: unknown): boolean => FULL_DISK.test(String(report));
