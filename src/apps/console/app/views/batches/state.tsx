import type { VNode } from 'preact';
import type { Batch } from '../../../../../sources/batches/batch.ts';
import { Badge } from '../../ui/values.tsx';

export const isRunning = ({ state, awaitsFile }: Batch): boolean =>
  !awaitsFile && (state === 'received' || state === 'processing');

export function BatchState({ batch }: { batch: Batch }): VNode {
  const { state, progress = 0 } = batch;
  if (batch.awaitsFile) return <Badge>awaits its file</Badge>;
  if (batch.retrying) return <Badge tone="warn">retrying</Badge>;
  if (state === 'processing')
    return (
      <span class="row">
        <progress value={progress} aria-label="Progress" />
        {Math.floor(progress * 100)}%
      </span>
    );
  if (batch.erased?.records === 'all') return <Badge>erased</Badge>;
  if (batch.withdraws && state === 'done') return <Badge>withdrawal</Badge>;
  if (batch.withdrawn) return <Badge>withdrawn</Badge>;
  if (batch.decision?.action === 'discard') return <Badge>discarded</Badge>;
  if (batch.duplicateOf) return <Badge>duplicate</Badge>;
  if (batch.supersededBy) return <Badge>superseded</Badge>;
  return (
    <Badge tone={({ received: 'info', held: 'warn', done: 'good', failed: 'bad' } as const)[state]}>
      {state}
    </Badge>
  );
}
