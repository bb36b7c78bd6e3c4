import { MINUTE_MS } from '../../../base/units.ts';
import { localUrl } from '../local.ts';

/** Cron triggers do not fire in local workerd, so this asks for each minute's run. */
export function fireSchedule(stopping: AbortSignal): void {
  const next = (Math.floor(Date.now() / MINUTE_MS) + 1) * MINUTE_MS;
  setTimeout(
    () => {
      if (stopping.aborted) return;
      // Each task logs its own failure.
      fetch(`${localUrl()}/cdn-cgi/handler/scheduled?time=${next}`, { signal: stopping })
        .then((answer) => answer.text())
        .catch(() => undefined);
      fireSchedule(stopping);
    },
    next - Date.now() + 50
  ).unref();
}
