// Asking the admin listener. The token is kept for this tab only, and travels only in a header.

const TOKEN_KEY = "zonecast-admin-token";
/** Without a limit, a world that hangs would go on looking live. */
const PATIENCE_MS = 5000;

/** The listener's own refusal, or one with the status 0 if it did not answer. */
export class HttpError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @type {(error: unknown, status: number) => boolean} */
export const hasStatus = (error, status) => error instanceof HttpError && error.status === status;

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

export const hasToken = () => sessionStorage.getItem(TOKEN_KEY) !== null;
export const forgetToken = () => sessionStorage.removeItem(TOKEN_KEY);

/** Keeps a token if the listener takes it, and rejects otherwise. @param {string} token */
export async function offerToken(token) {
  if (/[^ -~]/.test(token)) throw new HttpError(401, "A header cannot carry that token.");
  await request("overview", { signal: AbortSignal.timeout(PATIENCE_MS) }, token);
  sessionStorage.setItem(TOKEN_KEY, token);
}

/**
 * @param {string} route
 * @param {Record<string, string>} query
 * @returns {Promise<any>}
 */
export async function get(route, query = {}) {
  const search = `${new URLSearchParams(query)}`.replaceAll("+", "%20");
  const signal = AbortSignal.timeout(PATIENCE_MS);
  return JSON.parse(await request(search ? `${route}?${search}` : route, { signal }), keepDigits);
}

/**
 * Waits for as long as it takes, since giving up would not undo the change.
 * @param {string} route
 * @param {object | string} body
 * @returns {Promise<string>}
 */
export function post(route, body = {}) {
  const text = typeof body === "string" ? body : JSON.stringify(body);
  return request(route, { method: "POST", body: text });
}

/**
 * @param {string} url
 * @param {RequestInit} options
 */
async function request(url, options, token = sessionStorage.getItem(TOKEN_KEY)) {
  const headers = { authorization: `Bearer ${token}` };
  let response, text;
  try {
    response = await fetch(url, { ...options, headers, cache: "no-store" });
    text = await response.text();
  } catch {
    const doubt = options.method ? " The change may or may not have been made." : "";
    throw new HttpError(0, `The world does not answer.${doubt}`);
  }
  if (!response.ok) throw new HttpError(response.status, text.trim() || `Error ${response.status}`);
  return text;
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
