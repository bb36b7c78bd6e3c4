import { Contrast, LogOut } from 'lucide-preact';
import type { VNode } from 'preact';
import type { Key } from '../../../operations/access/requests.ts';
import { linkTo } from './route.ts';
import { homeOf, obstacleTo, SECTIONS, type Section } from './sections.ts';
import { useCaller } from './session.ts';
import { Brand } from './ui/brand.tsx';
import { Time } from './ui/values.tsx';

const THEME = 'lakegate-theme';
const root = document.documentElement;
root.style.colorScheme = localStorage.getItem(THEME) ?? '';

/** Switching back to the system's theme follows the system again. */
function switchTheme(): void {
  const opposite = matchMedia('(prefers-color-scheme: dark)').matches ? 'light' : 'dark';
  root.style.colorScheme = root.style.colorScheme === opposite ? '' : opposite;
  localStorage.setItem(THEME, root.style.colorScheme);
}

interface Props {
  readonly current: Section | undefined;
  readonly self: Key;
  onSignOut(): void;
}

export function Sidebar({ current, self, onSignOut }: Props): VNode {
  const caller = useCaller();
  const open = SECTIONS.filter((section) => !obstacleTo(section, caller));
  const scope = `${self.rights.join(', ')} on ${self.streams.includes('*') ? 'all streams' : self.streams.join(', ')}`;
  return (
    <header class="sidebar">
      <Brand />
      <nav aria-label="Sections">
        {open.map((section, index) => (
          <>
            {section.group !== open[index - 1]?.group && <p>{section.group}</p>}
            <a
              href={linkTo(homeOf(section))}
              aria-current={section === current ? 'page' : undefined}
            >
              <section.icon size={16} />
              {section.title}
            </a>
          </>
        ))}
      </nav>
      <div class="account">
        <div>
          <strong>{self.name}</strong>
          <small title={scope}>{scope}</small>
          {self.expiresAt && (
            <small>
              Expires <Time at={self.expiresAt} />
            </small>
          )}
        </div>
        <button type="button" class="icon" title="Switch theme" onClick={switchTheme}>
          <Contrast size={16} />
        </button>
        <button type="button" class="icon" title="Sign out" onClick={onSignOut}>
          <LogOut size={16} />
        </button>
      </div>
    </header>
  );
}
