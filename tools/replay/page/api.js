// Requests to `replay view`, with the token from the page's own URL.

import { request } from "./shared/request.js";

const NO_ANSWER = "There is no answer from `replay view`. Is it still running?";

const token = new URLSearchParams(location.search).get("token") ?? "";

/**
 * Rejects with a message for the operator.
 * @param {"contents" | "clip" | "log" | "find"} route
 * @param {Record<string, number | string>} query Text travels as hexadecimal UTF-8.
 * @returns {Promise<any>}
 */
export async function fetchJson(route, query = {}) {
  if (!/^\w+$/.test(token)) {
    throw new Error("This address has no token: open the URL that `replay view` printed.");
  }
  const pairs = Object.entries(query).map(([key, value]) => {
    return `${key}=${typeof value === "string" ? hex(value) : value}`;
  });
  return JSON.parse(await request(`api/${route}?${pairs.join("&")}`, token, NO_ANSWER));
}

/** @param {string} text */
function hex(text) {
  const bytes = [...new TextEncoder().encode(text)];
  return bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("");
}
