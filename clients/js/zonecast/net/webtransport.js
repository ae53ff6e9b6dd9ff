// A connection over WebTransport: a channel on a session's stream and datagrams, with its timer.

import { Channel } from "./channel.js";

/** @import { ChannelItem } from "./channel.js" */
/** @import { Listener } from "./connection.js" */
/** @import { Platform } from "./reconnector.js" */

/** How long the server is given to learn that the client is leaving. */
const LINGER_MS = 1_000;
const ABNORMAL = 1006;

const ignore = () => {};

/** @param {WebTransport} session */
export function closeSession(session) {
  try {
    session.close();
  } catch {
    // Some browsers throw if it never opened.
  }
}

export class WebTransportConnection {
  /** Whether the server has said why it ends. */
  wasClosedByServer = false;

  #channel = new Channel();
  #session;
  #stream;
  #datagrams;
  #platform;
  /** @type {Listener | null} */
  #listener;
  #hasEnded = false;
  #timer = { at: Infinity, cancel: ignore };

  /**
   * @param {WebTransport} session
   * @param {WebTransportBidirectionalStream} stream
   * @param {Platform} platform
   * @param {Listener} listener
   */
  constructor(session, stream, platform, listener) {
    const datagrams = /** @type {any} */ (session.datagrams);
    this.#session = session;
    this.#platform = platform;
    this.#listener = listener;
    this.#stream = stream.writable.getWriter();
    /** @type {WritableStreamDefaultWriter} The standard has changed, and browsers have one or both. */
    this.#datagrams = (datagrams.createWritable?.() ?? datagrams.writable).getWriter();
    void this.#read(datagrams.readable, (bytes, now) => this.#channel.receiveDatagram(bytes, now));
    // Only the stream's end counts, since its last record may say why.
    void this.#read(stream.readable, (bytes, now) => this.#channel.receiveStream(bytes, now)).then(
      () => this.#end(ABNORMAL, "")
    );
  }

  /** @param {Uint8Array} message */
  send(message) {
    this.#channel.send(message, this.#platform.now());
    this.#flush();
  }

  /** The listener is not called again. */
  close() {
    if (!this.#listener) return;
    this.#listener = null;
    this.#channel.send({ code: 1000, reason: "" }, this.#platform.now());
    this.#flush();
    this.#platform.after(LINGER_MS, () => this.#end(ABNORMAL, ""));
  }

  /**
   * @param {ReadableStream<Uint8Array>} source
   * @param {(bytes: Uint8Array, now: number) => ChannelItem[]} receive
   */
  async #read(source, receive) {
    const reader = source.getReader();
    for (;;) {
      const bytes = await reader.read().then(({ value }) => value, ignore);
      if (!bytes || this.#hasEnded) return;
      let items;
      try {
        items = receive(bytes, this.#platform.now());
      } catch (cause) {
        return this.#end(4000, `the server's message cannot be read: ${cause}`);
      }
      for (const item of items) {
        if (item instanceof Uint8Array) {
          this.#listener?.message(item);
        } else {
          this.wasClosedByServer = true;
          this.#end(item.code, item.reason);
        }
      }
      // A background tab's timers may be a minute apart, so acks do not wait for them.
      this.#flush();
    }
  }

  #flush() {
    if (this.#hasEnded) return;
    const now = this.#platform.now();
    const { datagrams, records } = this.#channel.takeOutput(now);
    // A failure comes up again in reading.
    for (const datagram of datagrams) this.#datagrams.write(datagram).catch(ignore);
    for (const record of records) this.#stream.write(record).catch(ignore);
    const at = this.#channel.wakeAt;
    if (at >= this.#timer.at) return;
    this.#timer.cancel();
    const cancel = this.#platform.after(Math.ceil(at - now), () => {
      this.#timer.at = Infinity;
      this.#flush();
    });
    this.#timer = { at, cancel };
  }

  /**
   * @param {number} code
   * @param {string} reason
   */
  #end(code, reason) {
    if (this.#hasEnded) return;
    const listener = this.#listener;
    [this.#hasEnded, this.#listener] = [true, null];
    this.#timer.cancel();
    closeSession(this.#session);
    listener?.closed(code, reason);
  }
}
