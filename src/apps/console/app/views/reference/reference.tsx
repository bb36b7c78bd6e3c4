import type { VNode } from 'preact';
import { get } from '../../api/client.ts';
import { useLoad } from '../../api/load.ts';
import { refine, type ViewProps } from '../../route.ts';
import { SearchBox } from '../../ui/controls.tsx';
import { Card, Heading } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { Badge } from '../../ui/values.tsx';
import type { ApiDocument } from './document.ts';
import { OperationDetails, prose } from './operation.tsx';

const ACCESS: Record<string, string> = { public: 'no key', any: 'any key' };

export function ReferenceView({ params }: ViewProps): VNode {
  const api = useLoad('api', (signal) => get<ApiDocument>('/openapi.json', signal));
  return (
    <>
      <Heading
        title="API reference"
        actions={
          <SearchBox
            label="Filter routes"
            value={params.find}
            onChange={(find) => refine({ find })}
          />
        }
      >
        From <a href="/openapi.json">/openapi.json</a>. The console itself uses nothing but these
        routes.
      </Heading>
      <Loaded from={api}>{(document) => <Routes document={document} params={params} />}</Loaded>
    </>
  );
}

function Routes({
  document,
  params: { find = '', route: opened },
}: ViewProps & { document: ApiDocument }): VNode {
  const routes = Object.entries(document.paths)
    .flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, operation]) => ({
        name: `${method.toUpperCase()} ${path}`,
        method,
        path,
        operation,
      }))
    )
    .filter(({ name, operation }) =>
      `${name} ${operation.summary}`.toLowerCase().includes(find.toLowerCase())
    );
  if (routes.length === 0)
    return (
      <Card>
        <Empty title="No route matches" />
      </Card>
    );
  return (
    <>
      {Array.from(new Set(routes.map(({ operation }) => operation.tags[0])), (tag) => (
        <Card key={tag} title={`/${tag}`}>
          {routes
            .filter(({ operation }) => operation.tags[0] === tag)
            .map(({ name, ...route }) => (
              <div key={name} class="route">
                <button
                  type="button"
                  aria-expanded={name === opened}
                  onClick={() => refine({ route: name === opened ? undefined : name })}
                >
                  <span class={`method ${route.method}`}>{route.method}</span>
                  <code>{route.path}</code>
                  <span class="faint">{prose(route.operation.summary)}</span>
                  <Badge>{ACCESS[route.operation['x-right']] ?? route.operation['x-right']}</Badge>
                </button>
                {name === opened && <OperationDetails document={document} {...route} />}
              </div>
            ))}
        </Card>
      ))}
    </>
  );
}
