// What the end of a name says of its values. A sample alone cannot rule out the next value.

const WHOLE_NUMBER = /(?:^|[^a-z])(?:id|count)$/;
const MOMENT = /(?:^|[^a-z])(?:at|on|ts|date|time|datetime|timestamp|created|updated|modified)$/;
const CODE =
  /(?:^|[^a-z])(?:zip|zipcode|post(?:al)?.?code|plz|(?:tele)?phone|tel|mobile|fax|sku|ean|upc|gtin|isbn|barcode|version)(?:.?(?:code|number|no|nr)|.?\d+)?$/;

const wordsOf = (name: string): string => name.replace(/(?<=[a-z])(?=[A-Z])/g, ' ').toLowerCase();

export const namesWholeNumber = (name: string): boolean => WHOLE_NUMBER.test(wordsOf(name));

export const namesMoment = (name: string): boolean => MOMENT.test(wordsOf(name));

/** A sample of such a column may happen to lack the `02134` or `3.10` that a number would alter. */
export const namesCode = (name: string): boolean => CODE.test(wordsOf(name));
