import { isPrivateInTransit } from '../../../lake/transport.ts';

export const isSecure = (url: URL): boolean =>
  url.username + url.password === '' && isPrivateInTransit(url);

export const isFtp = (url: string): boolean => /^ftps?:/i.test(url);
