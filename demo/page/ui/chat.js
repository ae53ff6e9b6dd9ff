// The log of what was said and given, and the line to speak into.

import { hsl } from "../art/brush.js";
import { lookOf } from "../art/wizard.js";
import { parse } from "./chat-commands.js";
import { element, input, make, push, setText } from "./dom.js";
import { chooseFile } from "./match-files.js";
import { announce, toast } from "./notices.js";

/** @import { World } from "../zonecast.js" */

const MAX_LINES = 60;
/** How many characters are left is shown from this few on. */
const FEW_LEFT = 40;

const field = input("chat-text");
const log = element("chat-log");

/**
 * A name in the colour of its robe, isolated so that it cannot reorder the text around it.
 * @param {string} name
 */
export function nameTag(name) {
  const tag = make("bdi", "name", name);
  tag.style.color = hsl(lookOf(name).hue, 90, 80);
  return tag;
}

/**
 * The class and the label of a line. The world, where most is said, has neither.
 * @type {(to: any, isMine: boolean) => string[]}
 */
function channelOf(to, isMine) {
  if (to.player) return ["whisper", isMine ? `to ${to.player}` : "whisper"];
  if (to.group) return ["group", to.group];
  return to === "world" ? ["", ""] : [to, to];
}

/** @param {World} world */
export function startChat(world) {
  world.on("event", ({ name, data }) => {
    if (name === "chat") {
      const [channel, label] = channelOf(data.to, data.id === world.me.id);
      const prefix = label ? ["[", make("bdi", "", label), "] "] : [];
      addLine(channel, [...prefix, nameTag(data.name), ": ", make("bdi", "", data.text)]);
    }
    if (name === "announcement") note("[announcement] ", make("bdi", "", data.text));
    if (name === "muted") showMute(data);
    if (name === "unmuted") announceAndLog("You can talk again", "");
  });
  field.addEventListener("input", showCharactersLeft);
  element("chat-form").addEventListener("submit", (event) => {
    event.preventDefault();
    const text = field.value.trim();
    field.value = "";
    field.blur();
    if (!text) return;
    const request = parse(text, world);
    if ("opensReplay" in request) return chooseFile();
    if ("help" in request) return note(request.help);
    world.call(request.command, request.args).then(
      () => request.done && note(request.done),
      (error) => {
        toast(error);
        field.value ||= text;
      },
    );
  });
  field.addEventListener("keydown", ({ key }) => key === "Escape" && field.blur());
  field.addEventListener("blur", () => {
    element("chat").classList.remove("open");
    log.scrollTop = log.scrollHeight;
  });
}

export function openChat() {
  element("chat").classList.add("open");
  field.focus();
  showCharactersLeft();
}

function showCharactersLeft() {
  const left = field.maxLength - field.value.length;
  setText("chat-left", left <= FEW_LEFT ? `${left} left` : "");
}

/** @param {{reason: string, until: number | null}} mute */
function showMute({ reason, until }) {
  const end = new Date(Number(until) * 1000);
  // A mute may end later than any date can say.
  const isDated = until !== null && !Number.isNaN(end.getTime());
  const time = () => end.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  announceAndLog(isDated ? `You are muted until ${time()}` : "You are muted", reason);
}

/** Shows an operator's notice, and keeps it in the log. @type {(what: string, why: string) => void} */
function announceAndLog(what, why) {
  announce(what, why);
  note(what, ...(why ? [": ", make("bdi", "", why)] : []));
}

/** Logs something that happened. @param {(Node | string)[]} parts */
export function note(...parts) {
  return addLine("note", parts);
}

/** @type {(className: string, parts: (Node | string)[]) => HTMLElement} */
function addLine(className, parts) {
  const line = make("li", className, ...parts);
  push(log, line, MAX_LINES);
  log.scrollTop = log.scrollHeight;
  return line;
}
