// Turns a game's URL into its WebSocket's address, and opens sockets to it.

import { ZonecastError } from "../util/errors.js";

/**
 * Resolves `url` as a link on the page would be, so that "ws" keeps a proxy's path prefix.
 * @param {string | URL} url
 */
export function socketAddress(url) {
  const page = globalThis.document?.baseURI ?? globalThis.location?.href;
  let address;
  try {
    address = new URL(url, page);
  } catch (cause) {
    throw new TypeError(`"${url}" is no address; outside a page it must be absolute`, { cause });
  }
  address.protocol = address.protocol.replace(/^http/, "ws");
  address.hash = "";
  if (!/^wss?:$/.test(address.protocol)) {
    throw new TypeError(`"${address}" is not a ws, wss, http or https address`);
  }
  return address.href;
}

/**
 * @param {string} address
 * @param {new (url: string) => any} [Socket]
 * @returns {() => WebSocket} Opens a new socket each time, or throws a `ZonecastError`.
 */
export function dialler(address, Socket = globalThis.WebSocket) {
  if (!Socket) throw new TypeError("there is no global WebSocket; pass one as options.WebSocket");
  return () => {
    try {
      return new Socket(address);
    } catch (cause) {
      // The constructor throws only for what will not change, such as ws: from an https page.
      throw new ZonecastError("closed", `no socket can be opened: ${cause}`, { cause });
    }
  };
}
