// Uploads a match's state when the room asks. It goes in pieces, well within the server's limit on
// bytes and without holding up inputs.

const PIECE_BYTES = 4_096;
const PIECE_EVERY_MS = 200;
const MAX_STATE_BYTES = 128 * 1024;
const MAX_UPLOADS = 8;

export class Uploads {
  /** @type {{frame: number, state: Uint8Array, offset: number}[]} */
  #queue = [];
  #nextAt = -Infinity;

  /**
   * One that is too large, or one too many, is dropped. A room does not depend on an answer.
   * @param {number} frame
   * @param {Uint8Array | null} state Null if the match no longer has it.
   */
  add(frame, state) {
    if (!state || state.length > MAX_STATE_BYTES || this.#queue.length >= MAX_UPLOADS) return;
    this.#queue.push({ frame, state, offset: 0 });
  }

  /** A piece may have been lost, and the room takes none after a gap. It skips those that it has. */
  rewind() {
    if (this.#queue[0]) this.#queue[0].offset = 0;
  }

  clear() {
    this.#queue = [];
  }

  /**
   * The next piece's message, if one is due.
   * @param {number} now
   */
  next(now) {
    const upload = this.#queue[0];
    if (!upload || now < this.#nextAt) return null;
    this.#nextAt = now + PIECE_EVERY_MS;
    const { frame, state, offset } = upload;
    upload.offset += PIECE_BYTES;
    if (upload.offset >= state.length) this.#queue.shift();
    return ["state", frame, state.length, offset, state.subarray(offset, upload.offset)];
  }
}
