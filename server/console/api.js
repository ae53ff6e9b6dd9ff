// Requests to the admin listener. The token is kept for this tab only.

import { HttpError, hasStatus, request } from "./shared/request.js";

const TOKEN_KEY = "zonecast-admin-token";
/** Without a limit, a world that hangs would go on looking live. */
const TIMEOUT_MS = 5000;
const NO_ANSWER = "The world does not answer.";

const storedToken = () => sessionStorage.getItem(TOKEN_KEY) ?? "";
export const hasToken = () => sessionStorage.getItem(TOKEN_KEY) !== null;
export const forgetToken = () => sessionStorage.removeItem(TOKEN_KEY);

/** Keeps a token if the listener takes it, and rejects otherwise. @param {string} token */
export async function tryToken(token) {
  if (/[^ -~]/.test(token)) throw new HttpError(401, "A header cannot carry that token.");
  await request("overview", token, NO_ANSWER, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  sessionStorage.setItem(TOKEN_KEY, token);
}

/**
 * @param {string} route
 * @param {Record<string, string>} query
 * @returns {Promise<any>}
 */
export async function get(route, query = {}) {
  const search = `${new URLSearchParams(query)}`;
  const url = search ? `${route}?${search}` : route;
  const text = await request(url, storedToken(), NO_ANSWER, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  return JSON.parse(text, keepDigits);
}

/** Catches the 404 of a `get`, for what may have gone meanwhile. @param {unknown} error */
export function nullIfNotFound(error) {
  if (!hasStatus(error, 404)) throw error;
  return null;
}

/**
 * Waits for as long as it takes, since giving up would not undo the change.
 * @param {string} route
 * @param {object | string} body
 * @returns {Promise<string>}
 */
export function post(route, body = {}) {
  const text = typeof body === "string" ? body : JSON.stringify(body);
  const noAnswer = `${NO_ANSWER} The change may or may not have been made.`;
  return request(route, storedToken(), noAnswer, { method: "POST", body: text });
}

/**
 * What a game saves may use all 64 bits, and the inspector must not show it rounded.
 * @param {string} _key
 * @param {unknown} value
 * @param {{ source?: string }} [context]
 */
function keepDigits(_key, value, context) {
  if (typeof value !== "number" || Number.isSafeInteger(value)) return value;
  return context?.source && /^-?\d+$/.test(context.source) ? BigInt(context.source) : value;
}
