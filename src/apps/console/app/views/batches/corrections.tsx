import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Batch } from '../../../../../sources/batches/batch.ts';
import { ApiError, at, send, withQuery } from '../../api/client.ts';
import { useAction } from '../../api/load.ts';
import { go, linkTo } from '../../route.ts';
import { useCaller } from '../../session.ts';
import { Button, Confirm, Dialog } from '../../ui/controls.tsx';
import { Notice } from '../../ui/layout.tsx';
import { Failure } from '../../ui/states.tsx';
import { count } from '../../ui/values.tsx';

interface Props {
  readonly batch: Batch;
}

/** Why a batch is held, and the three ways to end that. Each can be undone, so none asks again. */
export function HoldNotice({ batch, onDecided }: Props & { onDecided(): void }): VNode | null {
  const { id, stream, held } = batch;
  const decide = useAction((action: string) =>
    send('POST', at`/batches/${id}/${action}`).then(onDecided)
  );
  const mayDecide = useCaller().may('admin', stream);
  if (held === undefined) return null;
  const choice = (action: string, title: string): VNode => (
    <Button isBusy={decide.isBusy} onClick={() => decide.run(action)}>
      {title}
    </Button>
  );
  return (
    <>
      <Notice tone="warn">
        <strong>This file is held, and has published nothing.</strong> {held.message}
      </Notice>
      {mayDecide && (
        <div class="row">
          {choice('add', 'Add its rows')}
          {held.resembles && choice('replace', 'Replace the earlier batch')}
          {choice('discard', 'Discard it')}
        </div>
      )}
      <Failure error={decide.error} />
    </>
  );
}

const showAnswer = async (path: string): Promise<void> =>
  go(linkTo('batch', { id: (await send<Batch>('POST', path)).id }));

export function WithdrawButton({ batch: { id, rows } }: Props): VNode {
  const [isAsking, setAsking] = useState(false);
  return (
    <>
      <Button onClick={() => setAsking(true)}>Withdraw</Button>
      {isAsking && (
        <Confirm
          title="Withdraw this batch?"
          verb="Withdraw its rows"
          kind="danger"
          act={() => showAnswer(at`/batches/${id}/withdraw`)}
          onClose={() => setAsking(false)}
        >
          Its {count(rows.accepted)} rows, and those of its replays, leave the table and the sinks.
          The file stays in the lake, so the batch can be restored.
        </Confirm>
      )}
    </>
  );
}

/** Asks only when the gateway says that another batch stands in this one's place. */
export function RestoreButton({ batch: { id } }: Props): VNode {
  const restore = useAction((action?: string) =>
    showAnswer(withQuery(at`/batches/${id}/restore`, { action }))
  );
  const { error } = restore;
  const needsChoice = error instanceof ApiError && error.problem.code === 'restore_needs_choice';
  return (
    <>
      <Button isBusy={restore.isBusy} onClick={() => restore.run()}>
        Restore
      </Button>
      {error && (
        <Dialog
          title={needsChoice ? 'Restore this batch?' : 'Not restored'}
          onClose={restore.reset}
        >
          {needsChoice ? <p>{error.message}</p> : <Failure error={error} />}
          <footer>
            <Button onClick={restore.reset}>Cancel</Button>
            {needsChoice && <Button onClick={() => restore.run('add')}>Keep both</Button>}
            {needsChoice && (
              <Button kind="danger" onClick={() => restore.run('replace')}>
                Replace the other
              </Button>
            )}
          </footer>
        </Dialog>
      )}
    </>
  );
}
