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
export class WebSocketConnection {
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
function readTransports(message) {
  try {
    const [type, offer] = /** @type {[unknown, {webtransport?: UdpEndpoint}]} */ (decode(message));
    return type === "transports" ? offer : null;
  } catch {
    return null;
  }
}

/**
 * A WebSocket that gives way to WebTransport if it can.
 * @param {string} address
 * @param {WebSocket} webSocket
 * @param {Platform} platform
 * @param {Listener} listener
 * @param {() => boolean} mayFallBack Told of a failure.
 * @returns {Connection}
 */
function negotiate(address, webSocket, platform, listener, mayFallBack) {
  let askedAt = 0;
  let abandon = () => {};
  const socket = new WebSocketConnection(webSocket, {
    opened: () => {
      askedAt = platform.now();
      socket.send(encode(["transports"]));
    },
    message: (message) => {
      const offer = readTransports(message);
      if (offer?.webtransport) void upgrade(offer.webtransport);
      else if (offer) fail(NOT_ALLOWED, "this server does not offer webtransport at this address");
    },
    closed: listener.closed,
  });
  /** @type {Connection} */
  let current = socket;

  /** Goes on over the WebSocket, or where that is not allowed, reports this close. */
  function fail(code = ABNORMAL, reason = "") {
    abandon();
    if (!mayFallBack()) return listener.closed(code, reason);
    socket.listener = listener;
    listener.opened("websocket");
  }

  /** @param {UdpEndpoint} endpoint */
  async function upgrade(endpoint) {
    const timeoutMs = TIMEOUT_MS + ROUND_TRIPS * (platform.now() - askedAt);
    const cancelTimer = platform.after(Math.min(timeoutMs, MAX_TIMEOUT_MS), () => fail());
    /** @type {WebTransport | undefined} */
    let session;
    let isWanted = true;
    abandon = () => {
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
    cancelTimer();
    socket.close();
    const connection = new WebTransportConnection(session, stream, platform, listener);
    const trustedAt = platform.now() + UDP_COOLDOWN_MS;
    current = connection;
    abandon = () => {
      if (!connection.wasClosedByServer && platform.now() <= trustedAt) mayFallBack();
    };
    listener.opened("webtransport");
  }

  return {
    send: (message) => current.send(message),
    close() {
      abandon();
      current.close();
    },
  };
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
      : negotiate(address, openSocket(), platform, listener, mayFallBack);
}
