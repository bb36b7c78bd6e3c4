import { CircleAlert, Inbox, type LucideIcon } from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import { ApiError } from '../api/client.ts';
import type { Load } from '../api/load.ts';

export function Loading(): VNode {
  return (
    <div class="loading" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

interface EmptyProps {
  readonly title: string;
  readonly icon?: LucideIcon;
  readonly children?: ComponentChildren;
}

export function Empty({ title, icon: Icon = Inbox, children }: EmptyProps): VNode {
  return (
    <div class="empty">
      <Icon size={22} />
      <h3>{title}</h3>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Failure({ error, retry }: { error?: Error; retry?: () => void }): VNode | null {
  if (error === undefined) return null;
  const { code, line, column } = error instanceof ApiError ? error.problem : ({} as never);
  return (
    <div class="notice bad" role="alert">
      <CircleAlert size={16} />
      <p>
        {error.message}
        {code && (
          <small>
            <code>{code}</code>
            {line && ` at line ${line}`}
            {column && `, column ${column}`}
          </small>
        )}
      </p>
      {retry && (
        <button type="button" onClick={() => retry()}>
          Try again
        </button>
      )}
    </div>
  );
}

interface LoadedProps<Value> {
  readonly from: Load<Value>;
  readonly children: (value: Value) => ComponentChildren;
}

export function Loaded<Value>({ from, children }: LoadedProps<Value>): VNode {
  if (from.error) return <Failure error={from.error} retry={from.reload} />;
  if (from.value === undefined) return <Loading />;
  return <>{children(from.value)}</>;
}
