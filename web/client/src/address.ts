// A server's web address.

import { checkText } from "./checks.ts";

const SCHEMES: Record<string, string> = { "ws:": "ws:", "wss:": "wss:", "http:": "ws:", "https:": "wss:" };

/** Gives a `ws://` or `wss://` address, or nothing if the text is not one. `http` and `https` stand for those. */
export function parseAddress(text: string): string | undefined {
  let url: URL;
  try {
    url = new URL(text);
  } catch {
    return undefined;
  }
  const scheme = SCHEMES[url.protocol];
  return scheme && `${scheme}//${url.host}${url.pathname}${url.search}`;
}

export function checkAddress(given: string | URL): string {
  const text = checkText("the server's address", given instanceof URL ? given.href : given);
  const address = parseAddress(text);
  if (address === undefined) {
    throw new TypeError(`"${text}" is not a server's web address; write wss://HOST or ws://HOST:PORT`);
  }
  if (globalThis.location?.protocol === "https:" && !isPrivate(address)) {
    throw new TypeError(`a page that is served by https cannot reach ${address}; use wss://`);
  }
  return address;
}

/** An IPv6 address has no brackets here. */
export function hostOf(address: string): string {
  return new URL(address).hostname.replace(/^\[|\]$/g, "");
}

export function isEncrypted(address: string): boolean {
  return address.startsWith("wss:");
}

/** Whether nobody on the network can read what is sent there. */
export function isPrivate(address: string): boolean {
  return isEncrypted(address) || /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(address).hostname);
}
