// Opening one connection. Each begins as a WebSocket, which is asked the way to WebTransport, and is
// still there to play on if that cannot be reached.

import { Line, hangUp } from "./line.js";
import { decode, encode } from "./msgpack.js";

/** @import { Platform } from "./connection.js" */

/** @typedef {"websocket" | "webtransport"} Transport */
/** @typedef {{host: string | null, port: number | null, key: Uint8Array<ArrayBuffer>}} Entrance */

/**
 * Hears one connection, and nothing once that has been closed from either end.
 * @typedef {object} Listener
 * @property {(transport: Transport) => void} opened
 * @property {(message: Uint8Array) => void} message
 * @property {(code: number, reason: string) => void} closed
 */

/**
 * @typedef {object} Link
 * @property {(message: Uint8Array<ArrayBuffer>) => void} send Drops it unless the link is open.
 * @property {() => void} close
 */

const OPEN = 1;
const ABNORMAL = 1006;
const NOT_ALLOWED = 4009;
/** WebTransport is given this long, and a few round trips, before the WebSocket is used. */
const PATIENCE_MS = 700;
const ROUND_TRIPS = 4;
/** The server waits only so long for a hello. */
const MOST_PATIENCE_MS = 4_000;
/**
 * After a failure it is not tried for this long, so that reconnecting is not slowed each time. To stop
 * unexplained within this long is a failure too: some networks let only a handshake through.
 */
const GRUDGE_MS = 60_000;

/** @implements {Link} */
class SocketLink {
  #socket;

  /**
   * @param {WebSocket} socket
   * @param {Listener} listener
   */
  constructor(socket, listener) {
    this.#socket = socket;
    this.listener = listener;
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      socket.onopen = null;
      this.listener.opened("websocket");
    };
    socket.onmessage = ({ data }) => {
      if (typeof data !== "string") this.listener.message(new Uint8Array(data));
    };
    socket.onclose = ({ code, reason }) => this.listener.closed(code, reason);
    // Some of Node's WebSockets report a failure to connect with no close after it.
    socket.onerror = () => {
      if (socket.onopen) this.listener.closed(ABNORMAL, "");
    };
  }

  /** @param {Uint8Array<ArrayBuffer>} message */
  send(message) {
    // A socket is closing for a while before it says so, and a browser logs each send as an error.
    if (this.#socket.readyState === OPEN) this.#socket.send(message);
  }

  close() {
    // The error handler stays: the `ws` package throws an error that nobody listens for.
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close(1000);
  }
}

/**
 * @param {string} address The WebSocket's.
 * @param {Entrance} entrance
 */
function openSession(address, { host, port, key }) {
  const url = new URL(address);
  const usualPort = url.protocol === "wss:" ? 443 : 80;
  // For UDP, a browser tries only one of the addresses of a name, and this one's first is IPv6.
  const name = (host ?? url.hostname).replace(/^localhost$/, "127.0.0.1");
  return new globalThis.WebTransport(`https://${name}:${port ?? (url.port || usualPort)}/`, {
    serverCertificateHashes: [{ algorithm: "sha-256", value: key }],
    congestionControl: "low-latency",
  });
}

/** @param {Uint8Array} message */
function readOffer(message) {
  try {
    const [type, offer] = /** @type {[unknown, {webtransport?: Entrance}]} */ (decode(message));
    return type === "transports" ? offer : null;
  } catch {
    return null;
  }
}

/**
 * A WebSocket that gives way to WebTransport if it can.
 * @implements {Link}
 */
class Negotiation {
  /** @type {Link} */
  #link;
  #abandon = () => {};

  /**
   * @param {string} address
   * @param {WebSocket} webSocket
   * @param {Platform} platform
   * @param {Listener} listener
   * @param {() => boolean} mayFallBack Told of a failure.
   */
  constructor(address, webSocket, platform, listener, mayFallBack) {
    let askedAt = 0;
    /** @param {boolean} isOffered */
    const fail = (isOffered) => {
      this.#abandon();
      if (mayFallBack()) {
        socket.listener = listener;
        listener.opened("websocket");
      } else if (isOffered) listener.closed(ABNORMAL, "");
      else listener.closed(NOT_ALLOWED, "this server does not offer webtransport at this address");
    };
    const socket = new SocketLink(webSocket, {
      opened: () => {
        askedAt = platform.now();
        socket.send(encode(["transports"]));
      },
      message: (message) => {
        const offer = readOffer(message);
        if (!offer) return;
        if (!offer.webtransport) return fail(false);
        const patienceMs = PATIENCE_MS + ROUND_TRIPS * (platform.now() - askedAt);
        const cancel = platform.after(Math.min(patienceMs, MOST_PATIENCE_MS), () => fail(true));
        void this.#enter(address, offer.webtransport, cancel, () => fail(true), (...parts) => {
          socket.close();
          const line = new Line(...parts, platform, listener);
          const trustedAt = platform.now() + GRUDGE_MS;
          this.#link = line;
          this.#abandon = () => {
            if (!line.isDismissed && platform.now() <= trustedAt) mayFallBack();
          };
          listener.opened("webtransport");
        });
      },
      closed: listener.closed,
    });
    this.#link = socket;
  }

  /**
   * Calls `fail` or `succeed`, unless it is abandoned first.
   * @param {string} address
   * @param {Entrance} entrance
   * @param {() => void} cancelTimer
   * @param {() => void} fail
   * @param {(session: WebTransport, stream: WebTransportBidirectionalStream) => void} succeed
   */
  async #enter(address, entrance, cancelTimer, fail, succeed) {
    /** @type {WebTransport | undefined} */
    let session;
    let isWanted = true;
    this.#abandon = () => {
      cancelTimer();
      if (session && isWanted) hangUp(session);
      isWanted = false;
    };
    let stream;
    try {
      session = openSession(address, entrance);
      session.closed.catch(() => {});
      await session.ready;
      stream = await session.createBidirectionalStream();
    } catch {
      return isWanted ? fail() : undefined;
    }
    if (!isWanted) return;
    isWanted = false;
    cancelTimer();
    succeed(session, stream);
  }

  /** @param {Uint8Array<ArrayBuffer>} message */
  send(message) {
    this.#link.send(message);
  }

  close() {
    this.#abandon();
    this.#link.close();
  }
}

/**
 * @param {string} address
 * @param {() => WebSocket} openSocket
 * @param {Transport | "auto"} choice
 * @param {Platform} platform
 * @returns {(listener: Listener) => Link} Opens a new connection each time.
 */
export function linker(address, openSocket, choice, platform) {
  if (!["auto", "websocket", "webtransport"].includes(choice)) {
    throw new TypeError(`the transport must be auto, websocket or webtransport, not "${choice}"`);
  }
  if (choice === "webtransport" && !globalThis.WebTransport) {
    throw new TypeError("there is no global WebTransport; a page has one only if it is secure");
  }
  let tryAt = choice === "websocket" || !globalThis.WebTransport ? Infinity : -Infinity;
  const mayFallBack = () => {
    if (choice === "auto") tryAt = platform.now() + GRUDGE_MS;
    return choice === "auto";
  };
  return (listener) =>
    platform.now() < tryAt
      ? new SocketLink(openSocket(), listener)
      : new Negotiation(address, openSocket(), platform, listener, mayFallBack);
}
