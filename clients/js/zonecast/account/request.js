// One request about an account, on a socket of its own. It is never sent twice, since the server
// could not tell a repeat from a new request.

import { WebSocketConnection } from "../net/connection.js";
import { decode, encode } from "../protocol/msgpack.js";
import { VERSION } from "../session/session.js";
import { ZonecastError, finalError } from "../util/errors.js";

/**
 * @typedef {object} AccountReply
 * @property {string | null} token A new one to keep.
 * @property {string | null} name
 * @property {{id: number, name: string}[]} characters
 */

/** An answer may wait for a queue of password hashes, and then for the disk. */
const TIMEOUT_MS = 30_000;
/** The closes with which the server says that it has done nothing, and might later. */
const BUSY_CLOSES = [1013, 4101];

/**
 * Null for any message but the reply. Throws if it cannot be understood.
 * @param {Uint8Array} message
 * @returns {AccountReply | null}
 */
function readReply(message) {
  const [type, fields] = decode(message);
  if (type !== "account") return null;
  const characters = Array.from(fields.characters, ({ id, name }) => ({ id, name }));
  return { token: fields.token ?? null, name: fields.name ?? null, characters };
}

/**
 * @param {() => WebSocket} dial
 * @param {Record<string, unknown>} fields
 * @returns {Promise<AccountReply>}
 */
export function request(dial, fields) {
  return new Promise((resolve, reject) => {
    const bytes = encode(["account", { version: VERSION, ...fields }]);
    let unanswered = new ZonecastError("try-later", "the server cannot be reached");
    const connection = new WebSocketConnection(dial(), {
      opened: () => {
        unanswered = new ZonecastError("lost", "no answer came, so this may or may not have been done");
        connection.send(bytes);
      },
      message: (message) => {
        try {
          const reply = readReply(message);
          if (reply) finish(reply);
        } catch (cause) {
          const why = `the server's message cannot be read: ${cause}`;
          finish(new ZonecastError("malformed", why, { cause }));
        }
      },
      closed: (code, reason) => {
        if (!BUSY_CLOSES.includes(code)) return finish(finalError(code, reason) ?? unanswered);
        finish(new ZonecastError("try-later", reason || "the server is busy"));
      },
    });
    const timer = setTimeout(() => finish(unanswered), TIMEOUT_MS);

    /** @param {AccountReply | ZonecastError} outcome */
    function finish(outcome) {
      clearTimeout(timer);
      connection.close();
      if (outcome instanceof ZonecastError) reject(outcome);
      else resolve(outcome);
    }
  });
}
