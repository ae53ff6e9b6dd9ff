// What a line typed into the chat asks of the server.

/** @typedef {{command: string, args: object, done?: string} | {help: string}} Request */

const HELP =
  "/s speaks to those nearby, /w NAME to one player\n" +
  "/p to your party: share a /party WORD\n" +
  "/g GROUP to a group: /join or /leave GROUP";

/**
 * The first word, or what is in double quotes, and the rest.
 * @param {string} text
 */
function split(text) {
  const [, quoted, word = "", rest = ""] = /^(?:"([^"]+)"|(\S+))\s*(.*)$/su.exec(text) ?? [];
  return [quoted ?? word, rest];
}

/** @type {(to: unknown, text: string) => Request} */
const say = (to, text) => ({ command: "say", args: { to, text } });

/**
 * @param {string} line Trimmed.
 * @returns {Request}
 */
export function parse(line) {
  if (!line.startsWith("/")) return say("world", line);
  const [verb, rest] = split(line);
  const [name, text] = split(rest);
  switch (verb.toLowerCase()) {
    case "/s":
      return say("nearby", rest);
    case "/p":
      return say("party", rest);
    case "/w":
      return text ? say({ player: name }, text) : { help: '/w NAME TEXT, or /w "LONG NAME" TEXT' };
    case "/g":
      return text ? say({ group: name.toLowerCase() }, text) : { help: "/g GROUP TEXT" };
    case "/join":
      return { command: "join", args: { group: rest }, done: `You joined ${rest}` };
    case "/leave":
      return { command: "leave", args: { group: rest }, done: `You left ${rest}` };
    case "/party": {
      const done = rest ? `Whoever types /party ${rest} is in your party` : "You are in no party";
      return { command: "party", args: { word: rest || null }, done };
    }
    default:
      return { help: HELP };
  }
}
