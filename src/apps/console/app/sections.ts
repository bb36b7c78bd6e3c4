import {
  Activity,
  BookOpen,
  CloudDownload,
  FileCheck2,
  FileJson2,
  FlaskConical,
  HeartPulse,
  KeyRound,
  Layers,
  type LucideIcon,
  Send,
  ShieldAlert,
  Table2,
} from 'lucide-preact';
import type { FunctionComponent } from 'preact';
import type { Caller } from '../../../operations/access/caller.ts';
import type { ViewProps } from './route.ts';
import { BatchView } from './views/batches/batch.tsx';
import { CompareBatchesView } from './views/batches/compare.tsx';
import { BatchesView } from './views/batches/list.tsx';
import { ContractFileView } from './views/contracts/files.tsx';
import { ContractsView } from './views/contracts/list.tsx';
import { SubjectView } from './views/contracts/subject.tsx';
import { DeadLettersView } from './views/deliveries/dead-letters.tsx';
import { DeliveriesView } from './views/deliveries/list.tsx';
import { KeysView } from './views/keys/list.tsx';
import { CompareView } from './views/payloads/compare.tsx';
import { EventView } from './views/payloads/events.tsx';
import { HistoryView } from './views/payloads/history.tsx';
import { PayloadsView } from './views/payloads/list.tsx';
import { PayloadView } from './views/payloads/payload.tsx';
import { PlaygroundView } from './views/playground.tsx';
import { PullsView } from './views/pulls/list.tsx';
import { PullView } from './views/pulls/pull.tsx';
import { EntryView } from './views/quarantine/entry.tsx';
import { QuarantineView } from './views/quarantine/list.tsx';
import { ReferenceView } from './views/reference/reference.tsx';
import { StatusView } from './views/status.tsx';
import { StreamsView } from './views/streams/list.tsx';
import { StreamView } from './views/streams/stream.tsx';
import { TablesView } from './views/tables/list.tsx';
import { TableView } from './views/tables/table.tsx';

export interface Section {
  readonly title: string;
  readonly group: 'Data' | 'Operations' | 'Tools';
  readonly icon: LucideIcon;
  /** By their names in a link. The menu leads to the first. */
  readonly views: Readonly<Record<string, FunctionComponent<ViewProps>>>;
  /** The right, and the streams that it must cover, where some are not enough. */
  readonly needs: Parameters<Caller['require']>;
}

export const SECTIONS: readonly Section[] = [
  {
    title: 'Streams',
    group: 'Data',
    icon: Activity,
    needs: ['read'],
    views: { streams: StreamsView, stream: StreamView },
  },
  {
    title: 'Payloads',
    group: 'Data',
    icon: FileJson2,
    needs: ['read'],
    views: {
      payloads: PayloadsView,
      payload: PayloadView,
      event: EventView,
      compare: CompareView,
      history: HistoryView,
    },
  },
  {
    title: 'Tables',
    group: 'Data',
    icon: Table2,
    needs: ['read'],
    views: { tables: TablesView, table: TableView },
  },
  {
    title: 'Contracts',
    group: 'Data',
    icon: FileCheck2,
    needs: ['any'],
    views: { contracts: ContractsView, contract: SubjectView, 'contract-file': ContractFileView },
  },
  {
    title: 'Quarantine',
    group: 'Data',
    icon: ShieldAlert,
    needs: ['read'],
    views: { quarantine: QuarantineView, entry: EntryView },
  },
  {
    title: 'Batches',
    group: 'Operations',
    icon: Layers,
    needs: ['read'],
    views: { batches: BatchesView, batch: BatchView, rows: CompareBatchesView },
  },
  {
    title: 'Pulls',
    group: 'Operations',
    icon: CloudDownload,
    needs: ['read'],
    views: { pulls: PullsView, pull: PullView },
  },
  {
    title: 'Deliveries',
    group: 'Operations',
    icon: Send,
    needs: ['read'],
    views: { deliveries: DeliveriesView, 'dead-letters': DeadLettersView },
  },
  {
    title: 'Keys',
    group: 'Operations',
    icon: KeyRound,
    needs: ['admin'],
    views: { keys: KeysView },
  },
  {
    title: 'Status',
    group: 'Operations',
    icon: HeartPulse,
    needs: ['admin', '*'],
    views: { status: StatusView },
  },
  {
    title: 'Playground',
    group: 'Tools',
    icon: FlaskConical,
    needs: ['any'],
    views: { playground: PlaygroundView },
  },
  {
    title: 'API reference',
    group: 'Tools',
    icon: BookOpen,
    needs: ['any'],
    views: { api: ReferenceView },
  },
];

export const homeOf = (section: Section): string => Object.keys(section.views)[0] as string;

/** Why the caller may not open the section, in the gateway's own words. */
export function obstacleTo({ needs }: Section, caller: Caller): string | undefined {
  try {
    caller.require(...needs);
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}
