// Requests to an operators' listener. The token travels only in a header.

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

/**
 * Resolves to the response's text, or rejects with an `HttpError`.
 * @param {string} url
 * @param {string} token
 * @param {string} noAnswer The error's message if the listener does not answer.
 * @param {RequestInit} [options]
 */
export async function request(url, token, noAnswer, options) {
  const headers = { authorization: `Bearer ${token}` };
  let response, text;
  try {
    response = await fetch(url, { ...options, headers, cache: "no-store" });
    text = await response.text();
  } catch {
    throw new HttpError(0, noAnswer);
  }
  if (!response.ok) throw new HttpError(response.status, text.trim() || `Error ${response.status}`);
  return text;
}
