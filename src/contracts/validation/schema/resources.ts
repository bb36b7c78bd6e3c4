import { tokensOf } from '../../../canonical/pointer.ts';
import { isObject } from '../runtime/program.ts';
import { fragmentOf, HOME, nearbyAddresses, resolveAddress } from './addresses.ts';
import type { SchemaDocument } from './documents.ts';
import { type Draft, declaredDraft, type Keywords, refuseSchema, subschemasOf } from './drafts.ts';
import { metaSchemaAt } from './meta-schemas.ts';

/** A document, or a part of one that has an `$id` of its own. */
export interface Resource {
  readonly root: unknown;
  readonly base: string;
  readonly documentAddress: string;
  readonly draft: Draft;
  /** Whether its own `$schema`, or that of a schema around it, names the draft. */
  readonly declaresDraft: boolean;
  readonly anchors: Map<string, Keywords>;
  /** `$recursiveAnchor` counts as a dynamic anchor with an empty name. */
  readonly dynamicAnchors: Map<string, Keywords>;
}

/** A schema, with the resource against which its references resolve. */
export interface Subschema {
  readonly schema: unknown;
  readonly resource: Resource;
}

/** Knows what each `$ref` of a schema and its references points at. Nothing is fetched. */
export class Resources {
  readonly root: Subschema;
  readonly #byAddress = new Map<string, Resource[]>();
  readonly #owners = new Map<unknown, Resource>();

  constructor(documents: readonly SchemaDocument[]) {
    this.root = documents.map((document) => this.#addDocument(document))[0] as Subschema;
  }

  subschemaOf(schema: unknown, parent: Resource): Subschema {
    return { schema, resource: this.#owners.get(schema) ?? parent };
  }

  /** Whether a `$ref` led into a part that no keyword marks as a schema. */
  isUncharted(schema: unknown): boolean {
    return isObject(schema) && !this.#owners.has(schema);
  }

  resolve(reference: string, from: Resource): Subschema {
    const resource = /^(#|$)/.test(reference) ? from : this.#find(reference, from);
    const fragment = fragmentOf(reference);
    const schema = /^(\/|$)/.test(fragment)
      ? follow(fragment, resource.root)
      : resource.anchors.get(fragment);
    if (typeof schema !== 'boolean' && !isObject(schema)) {
      refuseSchema(`"$ref": "${reference}" points at no schema`);
    }
    return this.subschemaOf(schema, resource);
  }

  #find(reference: string, from: Resource): Resource {
    const address = resolveAddress(reference, from.base) ?? '';
    const metaSchema = this.#byAddress.has(address) ? undefined : metaSchemaAt(address);
    if (metaSchema) {
      this.#addDocument({ name: address, root: metaSchema, draft: declaredDraft(metaSchema) ?? 7 });
    }
    const [found, ...namesakes] =
      this.#byAddress.get(address) ??
      [...nearbyAddresses(reference, from.documentAddress), resolveAddress(reference, HOME) ?? '']
        .map((nearby) => this.#byAddress.get(nearby))
        .find(Boolean) ??
      [];
    if (!found) {
      refuseSchema(
        `"$ref": "${reference}" is not among the schema's references, and nothing is fetched`
      );
    }
    // TypeBox repeats a schema, with its `$id`, wherever it is used.
    if (namesakes.some(({ root }) => JSON.stringify(root) !== JSON.stringify(found.root))) {
      refuseSchema(`"$ref": "${reference}" is ambiguous: different schemas have that "$id"`);
    }
    return found;
  }

  #addDocument({ name, root, draft }: SchemaDocument): Subschema {
    const address = resolveAddress(name, HOME) ?? name;
    const declaresDraft = declaredDraft(root) !== undefined;
    const outer = newResource({
      root,
      base: address,
      documentAddress: address,
      draft,
      declaresDraft,
    });
    const resource = isObject(root) ? this.#add(root, outer) : outer;
    if (resource.base !== address || resource === outer) this.#name(address, resource);
    return { schema: root, resource };
  }

  #add(schema: Keywords, parent: Resource): Resource {
    const ignoresSiblings = parent.draft <= 7 && '$ref' in schema && schema !== parent.root;
    const id = ignoresSiblings ? undefined : schema[parent.draft === 4 ? 'id' : '$id'];
    let resource = parent;
    if (typeof id === 'string' && /^[^#]/.test(id)) {
      const base = resolveAddress(id, parent.base) ?? resolveAddress(id, HOME) ?? id;
      const draft = declaredDraft(schema);
      resource = newResource({
        ...parent,
        root: schema,
        base,
        ...(draft && { draft, declaresDraft: true }),
      });
      this.#name(base, resource);
    }
    this.#owners.set(schema, resource);
    addAnchors(schema, typeof id === 'string' ? fragmentOf(id) : '', resource);
    for (const subschema of subschemasOf(schema, resource.draft)) this.#add(subschema, resource);
    return resource;
  }

  #name(address: string, resource: Resource): void {
    const namesakes = this.#byAddress.get(address);
    if (namesakes) namesakes.push(resource);
    else this.#byAddress.set(address, [resource]);
  }
}

function newResource(facts: Omit<Resource, 'anchors' | 'dynamicAnchors'>): Resource {
  return { ...facts, anchors: new Map(), dynamicAnchors: new Map() };
}

function addAnchors(schema: Keywords, idFragment: string, resource: Resource): void {
  const { draft, anchors, dynamicAnchors } = resource;
  const anchor = draft >= 2019 ? schema.$anchor : idFragment;
  if (typeof anchor === 'string') anchors.set(anchor, schema);
  if (draft === 2019 && schema.$recursiveAnchor === true && schema === resource.root) {
    dynamicAnchors.set('', schema);
  }
  if (draft === 2020 && typeof schema.$dynamicAnchor === 'string') {
    anchors.set(schema.$dynamicAnchor, schema);
    dynamicAnchors.set(schema.$dynamicAnchor, schema);
  }
}

function follow(pointer: string, root: unknown): unknown {
  let value = root;
  for (const key of tokensOf(pointer)) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, key)) return undefined;
    value = (value as Keywords)[key];
  }
  return value;
}
