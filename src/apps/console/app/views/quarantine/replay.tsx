import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { send } from '../../api/client.ts';
import { useAction } from '../../api/load.ts';
import type { Page } from '../../api/pages.ts';
import type { ReplayOutcome } from '../../api/shapes.ts';
import { Button, Dialog } from '../../ui/controls.tsx';
import { Facts, Notice } from '../../ui/layout.tsx';
import { Failure } from '../../ui/states.tsx';
import { count } from '../../ui/values.tsx';

export const replay = (selection: object): Promise<Page<ReplayOutcome>> =>
  send('POST', '/quarantine/replay', selection);

const NONE = { created: 0, already_exists: 0, suppressed: 0, refused: 0 };

interface Props {
  readonly stream: string;
  readonly code: string | undefined;
  onClose(): void;
}

/** Replays a selection page by page, for as long as the dialog is open. */
export function ReplayDialog({ stream, code, onClose }: Props): VNode {
  const [tally, setTally] = useState<typeof NONE & { dryRun: boolean }>();
  const isOpen = useRef(true);
  useEffect(
    () => () => {
      isOpen.current = false;
    },
    []
  );
  const run = useAction(async (dryRun: boolean) => {
    const sums = { ...NONE, dryRun };
    let cursor: string | undefined;
    do {
      const page = await replay({ stream, code, dryRun, cursor });
      for (const { status } of page.items) sums[status]++;
      setTally({ ...sums });
      cursor = page.cursor ?? undefined;
    } while (cursor && isOpen.current);
    return dryRun ? 'This was a dry run: nothing was written.' : 'The replay has finished.';
  });
  return (
    <Dialog title="Replay waiting entries" onClose={onClose}>
      <p>
        Each entry of <code>{stream}</code>
        {code && (
          <>
            {' '}
            with the reason <code>{code}</code>
          </>
        )}{' '}
        is judged again by today's contract and settings. Those that pass land under their own ids.
      </p>
      {tally && (
        <Facts
          of={{
            [tally.dryRun ? 'Would land' : 'Landed']: count(tally.created),
            'Already there': count(tally.already_exists),
            ...(tally.suppressed > 0 && { Suppressed: count(tally.suppressed) }),
            'Still refused': count(tally.refused),
          }}
        />
      )}
      {run.value && <Notice tone="info">{run.value}</Notice>}
      <Failure error={run.error} />
      <footer>
        <Button onClick={onClose}>{run.isBusy ? 'Stop' : 'Close'}</Button>
        <Button isBusy={run.isBusy} onClick={() => run.run(true)}>
          Dry run
        </Button>
        <Button kind="primary" isBusy={run.isBusy} onClick={() => run.run(false)}>
          Replay
        </Button>
      </footer>
    </Dialog>
  );
}
