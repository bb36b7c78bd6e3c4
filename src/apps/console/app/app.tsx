import { Compass, Lock } from 'lucide-preact';
import type { VNode } from 'preact';
import { useEffect, useErrorBoundary, useRef } from 'preact/hooks';
import { type Route, useRoute } from './route.ts';
import { homeOf, obstacleTo, SECTIONS, type Section } from './sections.ts';
import { CallerContext, type Session, useCaller, useSession } from './session.ts';
import { Sidebar } from './sidebar.tsx';
import { Empty, Failure, Loading } from './ui/states.tsx';
import { NewSecrets } from './views/keys/new-secrets.tsx';
import { SignIn } from './views/sign-in.tsx';

export function App(): VNode {
  const session = useSession();
  return (
    <NewSecrets onIssued={session.adopt}>
      <Shell session={session} />
    </NewSecrets>
  );
}

function Shell({ session }: { session: Session }): VNode {
  const { self, caller } = session;
  const route = useRoute();
  const main = useRef<HTMLElement>(null);
  const home = SECTIONS.find((each) => !obstacleTo(each, caller));
  const view = route.view || (home ? homeOf(home) : '');
  const section = SECTIONS.find((each) => Object.hasOwn(each.views, view));

  useEffect(() => {
    document.title = self && section ? `${section.title} · Lakegate` : 'Lakegate';
    // As after a page load, the keyboard and a screen reader start at the top of the new view.
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [view, self]);
  useEffect(() => {
    addEventListener('keydown', focusSearch);
    return () => removeEventListener('keydown', focusSearch);
  }, []);

  if (session.isResuming) return <Loading />;
  if (self === undefined) return <SignIn session={session} />;
  return (
    <CallerContext.Provider value={caller}>
      <div class="shell">
        <button type="button" class="skip" onClick={() => main.current?.focus()}>
          Skip to content
        </button>
        <Sidebar current={section} self={self} onSignOut={session.signOut} />
        <main ref={main} tabIndex={-1}>
          <Content key={view} section={section} view={view} params={route.params} />
        </main>
      </div>
    </CallerContext.Provider>
  );
}

function Content({ section, view, params }: Route & { section?: Section }): VNode {
  const caller = useCaller();
  const [error, retry] = useErrorBoundary();
  if (error) return <Failure error={error} retry={retry} />;
  const View = section?.views[view];
  if (!section || !View)
    return (
      <Empty icon={Compass} title="There is no such page">
        Choose one from the menu.
      </Empty>
    );
  const obstacle = obstacleTo(section, caller);
  if (obstacle)
    return (
      <Empty icon={Lock} title={`${section.title} is closed to this key`}>
        {obstacle}
      </Empty>
    );
  return <View params={params} />;
}

function focusSearch(event: KeyboardEvent): void {
  const isTyping = (event.target as Element).matches('input, textarea, select');
  const search = document.querySelector<HTMLElement>('input[type=search]');
  if (event.key !== '/' || isTyping || search === null) return;
  event.preventDefault();
  search.focus();
}
