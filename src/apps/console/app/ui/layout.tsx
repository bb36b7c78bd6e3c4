import { ChevronLeft, CircleAlert, CircleCheck, Info } from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import type { Tone } from './values.tsx';

interface Framed {
  readonly title?: ComponentChildren;
  readonly actions?: ComponentChildren;
  readonly children?: ComponentChildren;
}

/** The top of a view. Its children say what the view is for. */
export function Heading({
  title,
  actions,
  back,
  children,
}: Framed & { back?: [title: string, link: string] }): VNode {
  return (
    <header class="heading">
      <div>
        {back && (
          <a href={back[1]}>
            <ChevronLeft size={14} />
            {back[0]}
          </a>
        )}
        <h1>{title}</h1>
        {children && <p>{children}</p>}
      </div>
      {actions && <div class="row">{actions}</div>}
    </header>
  );
}

export function Card({ title, actions, children }: Framed): VNode {
  return (
    <section class="card">
      {(title || actions) && (
        <header>
          {title && <h2>{title}</h2>}
          {actions && <div class="row">{actions}</div>}
        </header>
      )}
      {children}
    </section>
  );
}

/** Leaves out the facts that have no value. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }): VNode {
  const known = Object.entries(of).filter(([, value]) => value || value === 0);
  return (
    <dl class="facts">
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  const Icon = { good: CircleCheck, plain: Info, info: Info, warn: CircleAlert, bad: CircleAlert }[
    tone
  ];
  return (
    <div class={`notice ${tone}`} role="status">
      <Icon size={16} />
      <p>{children}</p>
    </div>
  );
}

interface TabsProps {
  readonly label: string;
  readonly current: string;
  readonly titles: Readonly<Record<string, string>>;
  onPick(name: string): void;
}

export function Tabs({ label, current, titles, onPick }: TabsProps): VNode {
  return (
    <fieldset class="tabs" aria-label={label}>
      {Object.entries(titles).map(([name, title]) => (
        <button
          key={name}
          type="button"
          aria-pressed={name === current}
          onClick={() => onPick(name)}
        >
          {title}
        </button>
      ))}
    </fieldset>
  );
}
