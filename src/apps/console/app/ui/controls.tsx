import { Download, Search } from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { download } from '../api/client.ts';
import { useAction } from '../api/load.ts';
import { Failure } from './states.tsx';

interface Field {
  readonly label: string;
  readonly value: string | undefined;
  onChange(value: string): void;
}

interface SelectProps extends Field {
  readonly options: readonly string[];
  /** The title of a choice of none. */
  readonly any?: string;
  titleOf?(option: string): string;
}

export function Select({
  label,
  value = '',
  options,
  any,
  titleOf = String,
  onChange,
}: SelectProps): VNode {
  const all = value && !options.includes(value) ? [value, ...options] : options;
  return (
    <select
      aria-label={label}
      value={value}
      onChange={(event) => onChange(event.currentTarget.value)}
    >
      {any && <option value="">{any}</option>}
      {all.map((option) => (
        <option key={option} value={option}>
          {titleOf(option)}
        </option>
      ))}
    </select>
  );
}

/** Reports a moment after the typing stops. */
export function SearchBox({ label, value = '', onChange }: Field): VNode {
  const [typed, setTyped] = useState(value);
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    if (document.activeElement !== input.current) setTyped(value);
  }, [value]);
  useEffect(() => {
    const timer = typed === value ? undefined : setTimeout(() => onChange(typed), 200);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <label class="search">
      <Search size={14} />
      <input
        ref={input}
        type="search"
        aria-label={label}
        placeholder={label}
        spellcheck={false}
        value={typed}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
    </label>
  );
}

export function Editor({ label, value, onChange }: Field): VNode {
  return (
    <textarea
      aria-label={label}
      spellcheck={false}
      autocapitalize="off"
      value={value}
      onInput={(event) => onChange(event.currentTarget.value)}
    />
  );
}

interface ButtonProps {
  readonly kind?: 'primary' | 'danger';
  readonly isBusy?: boolean;
  readonly isDisabled?: boolean;
  readonly children: ComponentChildren;
  /** Without it, the button submits its form. */
  onClick?(): void;
}

export function Button({ kind, isBusy, isDisabled, onClick, children }: ButtonProps): VNode {
  return (
    <button
      type={onClick ? 'button' : 'submit'}
      class={kind}
      aria-busy={isBusy}
      aria-disabled={isDisabled}
      onClick={onClick && (() => isDisabled || onClick())}
    >
      {children}
    </button>
  );
}

export function DownloadButton({
  from,
  name,
  title = 'Download',
}: {
  from: string;
  name: string;
  title?: string;
}): VNode {
  const save = useAction(() => download(from, name));
  return (
    <>
      <Button isBusy={save.isBusy} onClick={save.run}>
        <Download size={14} />
        {title}
      </Button>
      <Failure error={save.error} />
    </>
  );
}

export function Form({
  onSubmit,
  children,
}: {
  onSubmit(fields: FormData): void;
  children: ComponentChildren;
}): VNode {
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(new FormData(event.currentTarget));
      }}
    >
      {children}
    </form>
  );
}

interface DialogProps {
  readonly title: string;
  readonly children: ComponentChildren;
  /** Escape then leaves it open. */
  readonly isLocked?: boolean;
  onClose(): void;
}

/** Modal for as long as it is rendered. Focus then returns to where it was. */
export function Dialog({ title, isLocked, onClose, children }: DialogProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  // Before the next key is read, which would otherwise reach the page behind.
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    return () => queueMicrotask(() => opener?.focus());
  }, []);
  // A phone's back gesture, or Escape with the focus elsewhere, closes it all the same.
  const reopen = (): void => dialog.current?.showModal();
  return (
    <dialog
      ref={dialog}
      aria-label={title}
      onKeyDown={(event) => isLocked && event.key === 'Escape' && event.preventDefault()}
      onClose={isLocked ? reopen : onClose}
    >
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}

interface ConfirmProps extends DialogProps {
  readonly verb: string;
  readonly kind: ButtonProps['kind'];
  act(): Promise<unknown>;
}

/** Asks before an action. It stays open, with the error, if that fails. */
export function Confirm({ verb, kind, act, children, ...dialog }: ConfirmProps): VNode {
  const action = useAction(() => act().then(dialog.onClose));
  return (
    <Dialog {...dialog} isLocked={action.isBusy}>
      <p>{children}</p>
      <Failure error={action.error} />
      <footer>
        <Button isDisabled={action.isBusy} onClick={dialog.onClose}>
          Cancel
        </Button>
        <Button kind={kind} isBusy={action.isBusy} onClick={action.run}>
          {verb}
        </Button>
      </footer>
    </Dialog>
  );
}
