// One order of messages, over a reliable stream and unreliable datagrams together. Every message is
// numbered, and is handed on once and in its turn, whichever way it came. Each datagram repeats the
// last few, so a loss is made good by the next one. It is the twin of `libs/transport/src/channel`.

import { StreamDecoder, decode, encode } from "../protocol/msgpack.js";

/** The room for messages in a datagram. */
const DATAGRAM_BYTES = 960;
/** A datagram repeats this much, or else one message. */
const REPEAT_BYTES = 100;
/** A stream message that is larger has no copy in datagrams. */
const COPY_BYTES = 256;
/** Inputs come far apart, so one is repeated this often and this soon if nothing follows it. */
const FOLLOW_UPS = 2;
const FOLLOW_UP_MS = 12;
/** How long an ack waits for a datagram to share, while the server is repeating its messages. */
const ACK_DELAY_MS = 100;
/** And while it is not, so that an ack would save it nothing. */
const LONG_ACK_DELAY_MS = 500;
/** It counts as repeating for this long after a message has come twice. */
const REPEAT_MEMORY_MS = 5_000;
const GAP_REPORT_MS = 40;
const REPAIR_MS = 20;
const MAX_REPAIRS = 3;
const KEEP_ALIVE_MS = 2_000;
/** When an ack is this late, datagrams are not getting through. */
const ACK_TIMEOUT_MS = 1_000;
const INITIAL_ROUND_TRIP_MS = 200;
const MAX_KEPT = 128;
const MAX_EARLY = 64;

/** @typedef {Uint8Array | {code: number, reason: string}} ChannelItem A message, or the close. */
/**
 * @typedef {object} SentMessage
 * @property {ChannelItem} item
 * @property {Uint8Array | null} copy
 * @property {number} sentAt
 * @property {number} sends How often it has been sent, in datagrams or on the stream.
 * @property {number} repairs
 */

/**
 * Whether a client's message belongs in a datagram: an input or a ping, to the world or a room.
 * @param {Uint8Array} message
 */
function isUrgent(message) {
  const [type, verb] = /** @type {unknown[]} */ (decode(message));
  if (type === "r") return typeof verb === "number" || verb === "ping";
  return type === "input" || type === "ping";
}

/** @param {SentMessage | undefined} kept At most what it takes up in a datagram. */
function cost(kept) {
  if (!kept) return 0;
  return kept.copy ? kept.copy.length + 3 : 1;
}

/** Puts what arrives in order, and drops what has come before. */
class Inbound {
  /** @type {ChannelItem[]} */
  ready = [];
  ackDue = Infinity;

  #through = 0;
  #throughAt = 0;
  /** @type {Map<number, Uint8Array>} */
  #early = new Map();
  #records = new StreamDecoder();
  #nextGapReport = 0;
  #seesRepeatsUntil = 0;

  /** @param {number} now */
  ack(now) {
    this.ackDue = Infinity;
    const heldMs = Math.min(Math.max(Math.floor(now - this.#throughAt), 0), 65_535);
    return [this.#through, heldMs, this.#early.size > 0];
  }

  /**
   * @param {number} first
   * @param {unknown[]} messages
   * @param {number} now
   */
  receiveCopies(first, messages, now) {
    messages.forEach((message, offset) => {
      if (!(message instanceof Uint8Array)) return;
      this.#scheduleAck(first + offset, now);
      const ahead = first + offset - this.#through;
      if (ahead === 1) this.#deliver(message, now);
      else if (ahead > 1 && ahead <= MAX_EARLY) this.#early.set(first + offset, message);
    });
    if (this.#early.size > 0 && now >= this.#nextGapReport) {
      [this.ackDue, this.#nextGapReport] = [now, now + GAP_REPORT_MS];
    }
  }

  /**
   * @param {Uint8Array} bytes
   * @param {number} now
   */
  receiveStream(bytes, now) {
    for (const record of this.#records.push(bytes)) {
      const [number, body, reason] = /** @type {[number, Uint8Array | number, string]} */ (record);
      this.#scheduleAck(number, now);
      if (number <= this.#through) continue;
      if (number !== this.#through + 1) throw new Error(`the stream skips to ${number}`);
      this.#deliver(body instanceof Uint8Array ? body : { code: body, reason }, now);
    }
  }

  /**
   * @param {number} number Of a message that has just come.
   * @param {number} now
   */
  #scheduleAck(number, now) {
    if (number <= this.#through) this.#seesRepeatsUntil = now + REPEAT_MEMORY_MS;
    const delay = now < this.#seesRepeatsUntil ? ACK_DELAY_MS : LONG_ACK_DELAY_MS;
    this.ackDue = Math.min(this.ackDue, now + delay);
  }

  /**
   * @param {ChannelItem} item
   * @param {number} now
   */
  #deliver(item, now) {
    this.#throughAt = now;
    /** @type {ChannelItem | undefined} */
    let next = item;
    for (; next; next = this.#early.get(this.#through + 1)) {
      this.ready.push(next);
      this.#early.delete(++this.#through);
    }
  }
}

/** Keeps each message until it is acknowledged. The stream never skips one that is not. */
class Outbound {
  /** @type {Uint8Array<ArrayBuffer>[]} */
  records = [];

  /** @type {SentMessage[]} The latest, without a gap. */
  #kept = [];
  #oldest = 1;
  /** How many of those have been put on the stream. */
  #streamed = 0;
  /** @type {number | null} */
  #roundTripMs = null;
  #followUpAt = Infinity;
  #followUpsLeft = 0;
  #needsRepair = false;
  #nextRepair = 0;

  get #lagMs() {
    return this.#roundTripMs ?? INITIAL_ROUND_TRIP_MS;
  }

  /** When the oldest message that has only been in datagrams is given to the stream. */
  get #overdueAt() {
    return (this.#kept[this.#streamed]?.sentAt ?? Infinity) + this.#lagMs + 2.5 * ACK_DELAY_MS;
  }

  get wakeAt() {
    return Math.min(this.#followUpAt, this.#overdueAt);
  }

  /**
   * @param {ChannelItem} item
   * @param {number} now
   */
  push(item, now) {
    const message = item instanceof Uint8Array ? item : null;
    const noAcks = now > (this.#kept[0]?.sentAt ?? now) + this.#lagMs + ACK_TIMEOUT_MS;
    const isFast = message && message.length <= DATAGRAM_BYTES - 3 && !noAcks && isUrgent(message);
    const copy = isFast || (message && message.length <= COPY_BYTES) ? message : null;
    this.#kept.push({ item, copy, sentAt: now, sends: 0, repairs: 0 });
    if (copy && !noAcks) {
      this.#followUpsLeft = FOLLOW_UPS;
      this.#followUpAt = Math.min(this.#followUpAt, now + FOLLOW_UP_MS);
    }
    const isFull = this.#kept.length > MAX_KEPT;
    if (!isFast || (isFull && this.#streamed === 0)) this.#streamAll();
    if (isFull) this.#forget(1);
  }

  #streamAll() {
    for (const kept of this.#kept.slice(this.#streamed)) {
      const { item } = kept;
      const rest = item instanceof Uint8Array ? [item] : [item.code, item.reason];
      this.records.push(encode([this.#oldest + this.#streamed++, ...rest]));
      kept.sends++;
    }
  }

  /** @param {number} now */
  streamOverdue(now) {
    if (this.#overdueAt <= now) this.#streamAll();
  }

  /** @param {number} count */
  #forget(count) {
    this.#oldest += count;
    this.#streamed = Math.max(this.#streamed - count, 0);
    return this.#kept.splice(0, count).at(-1);
  }

  /**
   * @param {[number, number, boolean, ...unknown[]]} ack
   * @param {number} now
   */
  acknowledge([through, heldMs, hasGap], now) {
    const count = through + 1 - this.#oldest;
    if (!(count <= this.#kept.length)) throw new Error(`message ${through} has not been sent`);
    if (count < 0) return;
    const last = this.#forget(count);
    if (last) {
      const [sample, old] = [Math.max(now - last.sentAt - heldMs, 0), this.#roundTripMs];
      // One that was held up by a loss or a stall says little about the next.
      this.#roundTripMs =
        old === null ? sample : (7 * old + Math.min(sample, 2 * old + ACK_DELAY_MS)) / 8;
    }
    if (this.#kept.length === 0) {
      [this.#followUpAt, this.#followUpsLeft, this.#needsRepair] = [Infinity, 0, false];
    } else if (hasGap && now >= this.#nextRepair && this.#kept[0]?.copy) {
      this.#needsRepair = true;
      this.#nextRepair = now + Math.max(this.#lagMs / 2, REPAIR_MS);
    }
  }

  /**
   * What a datagram is due to carry after its ack, which may be nothing.
   * @param {number} now
   * @returns {unknown[]}
   */
  due(now) {
    if (this.#needsRepair) {
      this.#needsRepair = false;
      if ((this.#kept[0]?.repairs ?? 0) < MAX_REPAIRS) return this.#fillFrom(0, 1);
    }
    let fresh = this.#kept.findIndex((kept) => kept.sends === 0);
    if (fresh < 0) {
      if (now < this.#followUpAt) return [];
      this.#followUpsLeft--;
      fresh = this.#kept.length;
    }
    const [room, last] = [DATAGRAM_BYTES - cost(this.#kept[fresh]), this.#kept[fresh - 1]];
    // One that cannot share with the next is repeated by itself.
    if (last?.copy && last.sends === 1 && cost(last) > room) return this.#fillFrom(fresh - 1);
    this.#followUpAt = this.#followUpsLeft > 0 ? now + FOLLOW_UP_MS : Infinity;
    let [start, spent] = [fresh, 0];
    for (let index = fresh - 1; index >= 0; index--) {
      spent += cost(this.#kept[index]);
      if (spent > (start === fresh ? room : Math.min(room, REPEAT_BYTES))) break;
      if (this.#kept[index]?.copy) start = index;
    }
    return this.#fillFrom(start);
  }

  /** @param {number} start */
  #fillFrom(start, repairs = 0) {
    let spent = 0;
    const run = this.#kept.slice(start).filter((kept) => (spent += cost(kept)) <= DATAGRAM_BYTES);
    for (const kept of run) {
      kept.sends++;
      kept.repairs += repairs;
    }
    return run.length > 0 ? [this.#oldest + start, ...run.map((kept) => kept.copy)] : [];
  }
}

/** A client's end. After any call, take what it has to send, and do so again at `wakeAt`. */
export class Channel {
  #inbound = new Inbound();
  #outbound = new Outbound();
  #keepAliveAt = 0;

  get #ackAt() {
    return Math.min(this.#inbound.ackDue, this.#keepAliveAt);
  }

  get wakeAt() {
    return Math.min(this.#outbound.wakeAt, this.#ackAt);
  }

  /**
   * @param {ChannelItem} item
   * @param {number} now
   */
  send(item, now) {
    this.#outbound.push(item, now);
  }

  /**
   * Returns what is now in its turn. It throws if the server breaks the rules.
   * @param {Uint8Array} bytes
   * @param {number} now
   */
  receiveDatagram(bytes, now) {
    const parts = /** @type {[number, number, boolean, number, ...unknown[]]} */ (decode(bytes));
    this.#outbound.acknowledge(parts, now);
    this.#inbound.receiveCopies(parts[3], parts.slice(4), now);
    return this.#inbound.ready.splice(0);
  }

  /**
   * Likewise.
   * @param {Uint8Array} bytes
   * @param {number} now
   */
  receiveStream(bytes, now) {
    this.#inbound.receiveStream(bytes, now);
    return this.#inbound.ready.splice(0);
  }

  /** @param {number} now */
  takeOutput(now) {
    const datagrams = [];
    for (;;) {
      const messages = this.#outbound.due(now);
      if (messages.length === 0 && now < this.#ackAt) break;
      this.#keepAliveAt = now + KEEP_ALIVE_MS;
      datagrams.push(encode([...this.#inbound.ack(now), ...messages]));
    }
    this.#outbound.streamOverdue(now);
    return { datagrams, records: this.#outbound.records.splice(0) };
  }
}
