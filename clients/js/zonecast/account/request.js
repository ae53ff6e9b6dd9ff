// One request about an account, on a socket of its own. It is never sent twice, since the server
// could not tell a repeat from a new request.

import { decode, encode } from "../protocol/msgpack.js";
import { VERSION } from "../session/session.js";
import { ZonecastError, finalError } from "../util/errors.js";

/**
 * @typedef {object} Answer
 * @property {string | null} token A new one to keep.
 * @property {string | null} name
 * @property {{id: number, name: string}[]} characters
 */

/** An answer may wait for a queue of password hashes, and then for the disk. */
const TIMEOUT_MS = 30_000;
/** The closes with which the server says that it has done nothing, and might later. */
const BUSY_CLOSES = [1013, 4101];

/**
 * Null for any message but the answer. Throws if it cannot be understood.
 * @param {ArrayBuffer | string} data
 * @returns {Answer | null}
 */
function readAnswer(data) {
  if (typeof data === "string") return null;
  const [type, fields] = decode(new Uint8Array(data));
  if (type !== "account") return null;
  const characters = Array.from(fields.characters, ({ id, name }) => ({ id, name }));
  return { token: fields.token ?? null, name: fields.name ?? null, characters };
}

/**
 * @param {() => WebSocket} dial
 * @param {Record<string, unknown>} fields
 * @returns {Promise<Answer>}
 */
export async function request(dial, fields) {
  const bytes = encode(["account", { version: VERSION, ...fields }]);
  let socket;
  try {
    socket = dial();
  } catch (cause) {
    throw new ZonecastError("closed", `no socket can be opened: ${cause}`, { cause });
  }

  let timer;
  try {
    return await new Promise((resolve, reject) => {
      let isSent = false;
      const unanswered = () => {
        if (!isSent) return new ZonecastError("try-later", "the server cannot be reached");
        return new ZonecastError("lost", "no answer came, so this may or may not have been done");
      };
      timer = setTimeout(() => reject(unanswered()), TIMEOUT_MS);
      socket.binaryType = "arraybuffer";
      socket.onopen = () => {
        isSent = true;
        socket.send(bytes);
      };
      socket.onmessage = ({ data }) => {
        try {
          const answer = readAnswer(data);
          if (answer) resolve(answer);
        } catch (cause) {
          const message = `the server's message cannot be read: ${cause}`;
          reject(new ZonecastError("malformed", message, { cause }));
        }
      };
      socket.onclose = ({ code, reason }) => {
        if (!BUSY_CLOSES.includes(code)) return reject(finalError(code, reason) ?? unanswered());
        reject(new ZonecastError("try-later", reason || "the server is busy"));
      };
      // Some of Node's WebSockets report a failure to connect with no close after it.
      socket.onerror = () => {
        if (!isSent) reject(unanswered());
      };
    });
  } finally {
    clearTimeout(timer);
    // The error handler stays: the `ws` package throws an error that nobody listens for.
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close(1000);
  }
}
