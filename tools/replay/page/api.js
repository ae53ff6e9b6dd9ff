// Requests to `replay view`, with the token from the page's own URL.

import { request } from "./shared/request.js";

const NO_ANSWER = "There is no answer from `replay view`. Is it still running?";

const token = new URLSearchParams(location.search).get("token") ?? "";

/**
 * Rejects with a message for the operator.
 * @param {"contents" | "clip" | "log" | "find"} route
 * @param {Record<string, number | string>} query
 * @returns {Promise<any>}
 */
export async function fetchJson(route, query = {}) {
  if (!/^\w+$/.test(token)) {
    throw new Error("This address has no token: open the URL that `replay view` printed.");
  }
  const search = new URLSearchParams(Object.entries(query).map(([key, value]) => [key, `${value}`]));
  return JSON.parse(await request(`api/${route}?${search}`, token, NO_ANSWER));
}
