import { _, Ajv2020, Name } from 'ajv/dist/2020.js';
import type { CodeKeywordDefinition, KeywordCxt, Options } from 'ajv/dist/core.js';
import standalone from 'ajv/dist/standalone/index.js';
import type { KeywordUse } from '../runtime/keywords/index.ts';
import type { AjvSchema } from './lower.ts';

const errors = new Name('errors');
const faults = new Name('vErrors');
const INHERITED_NAME = new RegExp(`"(${Object.getOwnPropertyNames(Object.prototype).join('|')})"`);

function stopIfEnough({ gen, it }: KeywordCxt): void {
  gen.if(_`${errors} !== 0 && ${errors} >= session.limit`, () =>
    gen.assign(_`${it.validateName}.errors`, faults).return(_`false`)
  );
}

/** Heads the schema of a loop's body, so that no loop outruns the limits on faults and effort. */
const guard: CodeKeywordDefinition = {
  keyword: 'guard',
  code(context) {
    stopIfEnough(context);
    context.gen.code(_`session.effort.spend(${context.schema})`);
  },
};

/** Ends the schema of a member. Ajv's variable for it would keep it alive until the unit returns. */
const release: CodeKeywordDefinition = {
  keyword: 'release',
  post: true,
  code({ gen, data }) {
    gen.assign(data, _`undefined`);
  },
};

/** The schema `false`, reported under the keyword that holds it. */
const forbidden: CodeKeywordDefinition = {
  keyword: 'forbidden',
  code({ gen, schema, it }) {
    const found = _`[{instancePath: "", keyword: ${schema}, params: {message: "is not allowed"}}]`;
    gen.assign(faults, _`session.add(${faults}, ${found}, ${it.errorPath})`);
    gen.assign(errors, _`${faults}.length`);
  },
};

/** Calls the keywords of runtime/keywords. */
const checks: CodeKeywordDefinition = {
  keyword: 'checks',
  code(context) {
    const { gen, data, it } = context;
    for (const [name, argument] of context.schema as KeywordUse[]) {
      const text = JSON.stringify(argument);
      const check = gen.scopeValue('keyword', {
        key: `${name} ${text}`,
        ref: {},
        code: _`session.keyword(${name}, ${text}, calls)`,
      });
      if (name !== 'among') stopIfEnough(context);
      const found = gen.const('found', _`${check}(${data})`);
      gen.if(_`${found} !== undefined`, () => {
        gen.assign(faults, _`session.add(${faults}, ${found}, ${it.errorPath})`);
        gen.assign(errors, _`${faults}.length`);
      });
    }
  },
};

// Ajv tells patterns apart by `toString`, and writes a call to `code` for each.
const regExp = Object.assign((source: string) => ({ test: () => false, toString: () => source }), {
  code: 'session.pattern',
});

/** Ajv's `for in` would list all the names of a large object before it starts. */
function loopOverViews(ajv: Ajv2020, keyword: string): void {
  const definition = ajv.getKeyword(keyword) as CodeKeywordDefinition;
  const { code } = definition;
  definition.code = (context) => {
    const { gen } = context;
    gen.forIn = (name, object, body) => gen.forOf(name, _`session.namesOf(${object})`, body);
    code(context);
  };
}

/** The source of a `UnitCode`. It depends on the lowered schema alone. */
export function unitSource(schema: AjvSchema): string {
  const options: Options = {
    allErrors: true,
    messages: false,
    strict: false,
    meta: false,
    validateSchema: false,
    loopRequired: 8,
    // Slower, and needed only if a property is named like something that every object inherits.
    ownProperties: INHERITED_NAME.test(JSON.stringify(schema)),
    keywords: [guard, release, forbidden, checks],
    code: { source: true, optimize: false, regExp },
  };
  const ajv = new Ajv2020(options);
  // The 2020 class forces these on. Both are settled before a schema gets here.
  Object.assign(ajv.opts, { unevaluated: false, dynamicRef: false });
  for (const keyword of ['additionalProperties', 'patternProperties']) loopOverViews(ajv, keyword);
  const code = standalone(ajv, ajv.compile(schema));
  return `(session, calls) => { const module = {}; ${code}; return module.exports; }`;
}
