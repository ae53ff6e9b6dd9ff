// Opens one connection. Each begins as a WebSocket, over which the server says where its
// WebTransport is. The WebSocket is the fallback if that cannot be reached.

import { decode, encode } from "../protocol/msgpack.js";
import { WebTransportConnection, closeSession } from "./webtransport.js";

/** @import { Platform } from "./reconnector.js" */

/** @typedef {"websocket" | "webtransport"} Transport */
/** @typedef {{host: string | null, port: number | null, key: Uint8Array<ArrayBuffer>}} UdpEndpoint */

/**
 * Callbacks for one connection. None is called once that has been closed from either end.
 * @typedef {object} Listener
 * @property {(transport: Transport) => void} opened
 * @property {(message: Uint8Array) => void} message
 * @property {(code: number, reason: string) => void} closed
 */

/**
 * @typedef {object} Connection
 * @property {(message: Uint8Array<ArrayBuffer>) => void} send Drops it unless this is open.
 * @property {() => void} close
 */

const OPEN = 1;
const ABNORMAL = 1006;
const NOT_ALLOWED = 4009;
/** WebTransport is given this long, and a few round trips, before the WebSocket is used. */
const TIMEOUT_MS = 700;
const ROUND_TRIPS = 4;
/** The server waits only so long for a hello. */
const MAX_TIMEOUT_MS = 4_000;
/**
 * After a failure it is not tried for this long, so that reconnecting is not slowed each time. To stop
 * unexplained within this long is a failure too: some networks let only a handshake through.
 */
const UDP_COOLDOWN_MS = 60_000;

/** @implements {Connection} */
class WebSocketConnection {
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
 * @param {UdpEndpoint} endpoint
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
    const [type, offer] = /** @type {[unknown, {webtransport?: UdpEndpoint}]} */ (decode(message));
    return type === "transports" ? offer : null;
  } catch {
    return null;
  }
}

/**
 * A WebSocket that gives way to WebTransport if it can.
 * @implements {Connection}
 */
class Negotiation {
  /** @type {Connection} */
  #connection;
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
    const socket = new WebSocketConnection(webSocket, {
      opened: () => {
        askedAt = platform.now();
        socket.send(encode(["transports"]));
      },
      message: (message) => {
        const offer = readOffer(message);
        if (!offer) return;
        if (!offer.webtransport) return fail(false);
        const timeoutMs = TIMEOUT_MS + ROUND_TRIPS * (platform.now() - askedAt);
        const cancel = platform.after(Math.min(timeoutMs, MAX_TIMEOUT_MS), () => fail(true));
        void this.#upgrade(address, offer.webtransport, cancel, () => fail(true), (...parts) => {
          socket.close();
          const connection = new WebTransportConnection(...parts, platform, listener);
          const trustedAt = platform.now() + UDP_COOLDOWN_MS;
          this.#connection = connection;
          this.#abandon = () => {
            if (!connection.wasClosedByServer && platform.now() <= trustedAt) mayFallBack();
          };
          listener.opened("webtransport");
        });
      },
      closed: listener.closed,
    });
    this.#connection = socket;
  }

  /**
   * Calls `fail` or `succeed`, unless it is abandoned first.
   * @param {string} address
   * @param {UdpEndpoint} endpoint
   * @param {() => void} cancelTimer
   * @param {() => void} fail
   * @param {(session: WebTransport, stream: WebTransportBidirectionalStream) => void} succeed
   */
  async #upgrade(address, endpoint, cancelTimer, fail, succeed) {
    /** @type {WebTransport | undefined} */
    let session;
    let isWanted = true;
    this.#abandon = () => {
      cancelTimer();
      if (session && isWanted) closeSession(session);
      isWanted = false;
    };
    let stream;
    try {
      session = openSession(address, endpoint);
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
    this.#connection.send(message);
  }

  close() {
    this.#abandon();
    this.#connection.close();
  }
}

/**
 * @param {string} address
 * @param {() => WebSocket} openSocket
 * @param {Transport | "auto"} choice
 * @param {Platform} platform
 * @returns {(listener: Listener) => Connection} Opens a new connection each time.
 */
export function connector(address, openSocket, choice, platform) {
  if (!["auto", "websocket", "webtransport"].includes(choice)) {
    throw new TypeError(`the transport must be auto, websocket or webtransport, not "${choice}"`);
  }
  if (choice === "webtransport" && !globalThis.WebTransport) {
    throw new TypeError("there is no global WebTransport; a page has one only if it is secure");
  }
  let tryAt = choice === "websocket" || !globalThis.WebTransport ? Infinity : -Infinity;
  const mayFallBack = () => {
    if (choice === "auto") tryAt = platform.now() + UDP_COOLDOWN_MS;
    return choice === "auto";
  };
  return (listener) =>
    platform.now() < tryAt
      ? new WebSocketConnection(openSocket(), listener)
      : new Negotiation(address, openSocket(), platform, listener, mayFallBack);
}
