import type { VNode } from 'preact';
import type { Run } from '../../../../../sources/pulls/run.ts';
import { Badge } from '../../ui/values.tsx';

const TONES = { running: 'info', done: 'good', failed: 'bad' } as const;

export function RunState({ run }: { run: Run }): VNode {
  return (
    <>
      <Badge tone={TONES[run.state]}>{run.state}</Badge>
      {run.held && <Badge tone="warn">batch held</Badge>}
      {run.dryRun && <Badge>dry run</Badge>}
    </>
  );
}
