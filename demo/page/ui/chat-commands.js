// What a line typed into the chat asks of the server.

/** @import { World } from "../zonecast.js" */

/**
 * @typedef {{command: string, args?: object, done?: string} | {help: string}
 *   | {opensReplay: true}} ChatRequest
 */

const HELP =
  "/s speaks to those nearby, /w NAME to one player\n" +
  "/p to your party: share a /party WORD\n" +
  "/g GROUP to a group: /join or /leave GROUP\n" +
  "/arena, /challenge NAME or /watch NAME for a duel\n" +
  "/spar FRAMES PLAYERS to practise, /replay for a file\n" +
  "/encounter, or /encounter auto, to fight by turns";

/**
 * The first word, or what is in double quotes, and the rest. A phone's keyboard curls the quotes.
 * @param {string} text
 */
function split(text) {
  const [, quoted, word = "", rest = ""] = /^(?:["“„]([^"“”]+)["“”]|(\S+))\s*(.*)$/su.exec(text) ?? [];
  return [quoted ?? word, rest];
}

/** @type {(to: unknown, text: string) => ChatRequest} */
const say = (to, text) => ({ command: "say", args: { to, text } });

/** @param {string} name */
const plain = (name) => name.normalize("NFKC").toLowerCase().replace(/\s+/gu, " ");

/** @type {(world: World, name: string, ask: (id: number) => ChatRequest) => ChatRequest} */
function about({ entities }, name, ask) {
  const found = [...entities.values()].filter(({ kind, state }) => {
    return kind === "player" && plain(state.name) === plain(name);
  });
  if (found.length > 1) return { help: "More than one player in sight has that name" };
  return found[0] ? ask(found[0].id) : { help: "Give the name of a player who is in sight" };
}

/**
 * @param {string} line Trimmed.
 * @param {World} world
 * @returns {ChatRequest}
 */
export function parse(line, world) {
  if (!line.startsWith("/")) return say("world", line);
  const [verb, rest] = split(line);
  const [name, text] = split(rest);
  switch (verb.toLowerCase()) {
    case "/s":
      return say("nearby", rest);
    case "/p":
      return say("party", rest);
    case "/w":
      if (!text) return { help: '/w NAME TEXT, or /w "LONG NAME" TEXT' };
      // Without quotes, only the server knows where the name ends.
      if (rest.startsWith(name)) return { command: "whisper", args: { line: rest } };
      return say({ player: name }, text);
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
    case "/arena":
      return { command: "arena" };
    case "/challenge":
      return about(world, text ? rest : name, (to) => ({ command: "challenge", args: { to } }));
    case "/watch":
      return about(world, text ? rest : name, (player) => ({ command: "watch", args: { player } }));
    case "/spar": {
      if (!/^(\d{1,5}(\s+\d)?)?$/.test(rest)) return { help: "/spar FRAMES PLAYERS" };
      return { command: "spar", args: { frames: Number(name || 600), players: Number(text || 2) } };
    }
    case "/encounter":
      return { command: "encounter", args: { auto: rest === "auto" } };
    case "/replay":
      return { opensReplay: true };
    default:
      return { help: HELP };
  }
}
