import type { ListedEvent } from '../../consumers/events/list.ts';
import type { LetterFacts } from '../../consumers/sinks/letters.ts';
import type { SinkStatus } from '../../consumers/sinks/status.ts';
import type { TableDescription } from '../../consumers/tables/describe.ts';
import type { Outcome } from '../../pipeline/quarantine/replay.ts';
import type { Rejection as RejectedRow } from '../../pipeline/steps.ts';
import type { Missed } from '../../sources/batches/missed.ts';
import type * as shown from './app/api/shapes.ts';

type Fits<Answer extends Shown, Shown> = Answer;

/** Stops compiling when an answer of the gateway loses what the console's copy of its type has. */
export type ShapesFit = [
  Fits<Outcome, shown.ReplayOutcome>,
  Fits<ListedEvent, shown.ListedEvent>,
  Fits<Missed, shown.Missed>,
  Fits<RejectedRow, shown.RejectedRow>,
  Fits<SinkStatus, shown.SinkStatus>,
  Fits<LetterFacts, shown.LetterFacts>,
  Fits<TableDescription, shown.TableDescription>,
];
