// The one error type that the SDK reports, and which close codes are final.

/**
 * @typedef {"malformed" | "version" | "unknown-token" | "replaced" | "bad-name" | "flood"
 *   | "too-large" | "closed" | "refused" | "lost" | "kicked" | "banned" | "wrong-credentials"
 *   | "not-allowed" | "try-later" | "nondeterministic"} ErrorCode
 */

/** A failure with a `code` for programs and a `message` for people. */
export class ZonecastError extends Error {
  /**
   * @param {ErrorCode} code
   * @param {string} message
   * @param {ErrorOptions} [options]
   */
  constructor(code, message, options) {
    super(message, options);
    this.name = "ZonecastError";
    this.code = code;
  }
}

/** @type {Record<number, ErrorCode | undefined>} */
const NAMED_CLOSES = {
  1009: "too-large",
  4000: "malformed",
  4001: "version",
  4002: "unknown-token",
  4003: "replaced",
  4004: "bad-name",
  4005: "flood",
  4006: "kicked",
  4007: "banned",
  4008: "wrong-credentials",
  4009: "not-allowed",
};

/**
 * The error for a close after which trying again cannot help; null for any other close.
 * @param {number} closeCode
 * @param {string} reason
 */
export function finalError(closeCode, reason) {
  const code = NAMED_CLOSES[closeCode] ?? (closeCode >= 4000 && closeCode <= 4099 && "closed");
  if (!code) return null;
  return new ZonecastError(code, reason || `the server closed the connection (${closeCode})`);
}

/**
 * Runs a game's callback. What it throws is reported and goes no further, since the SDK is in the
 * middle of its own work.
 * @template {unknown[]} Arguments
 * @param {((...args: Arguments) => unknown) | undefined} callback
 * @param {Arguments} args
 */
export function guarded(callback, ...args) {
  try {
    callback?.(...args);
  } catch (error) {
    report(error);
  }
}

/**
 * Shows an error that there is no caller to throw to.
 * @param {unknown} error
 */
export function report(error) {
  (globalThis.reportError ?? console.error)(error);
}
