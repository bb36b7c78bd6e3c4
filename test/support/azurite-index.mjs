// Loaded into the tests' Azurite. Azurite narrows each look-up by account first, which
// passes over every blob, so a request's cost grows with the lake. This has its database narrow by
// name first. Azurite's own query then runs on what is left, and gives the same answer.
import { createRequire } from 'node:module';
import './azurite-no-gc.mjs';

const Loki = createRequire(import.meta.resolve('azurite/package.json'))('lokijs');
const NAMES = ['RowKey', 'blobName', 'name'];

const { addCollection } = Loki.prototype;
Loki.prototype.addCollection = function (name, options = {}) {
  const index = NAMES.find((field) => options.indices?.includes(field));
  return addCollection.call(this, name, index ? { ...options, indices: [index] } : options);
};

const { find } = Loki.Resultset.prototype;
Loki.Resultset.prototype.find = function (query, firstOnly) {
  const field = NAMES.find((name) => this.collection.binaryIndices[name]);
  const wanted = this.filterInitialized ? undefined : query?.[field];
  if (typeof wanted === 'string') find.call(this, { [field]: wanted });
  else if (wanted?.$regex) {
    const prefix = wanted.$regex.slice(1).replace(/\\(.)/g, '$1');
    find.call(this, { [field]: { $between: [prefix, `${prefix}\uffff`] } });
  }
  return find.call(this, query, firstOnly);
};

// Removing by a query sorts the whole index again. Removing one document at a time does not.
Loki.Collection.prototype.findAndRemove = function (query) {
  for (const found of this.find(query)) this.remove(found);
};
