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

export class Chat {
  #field = input("chat-text");
  #log = element("chat-log");

  /** @param {World} world */
  constructor(world) {
    const field = this.#field;
    world.on("event", ({ name, data }) => {
      if (name === "chat") {
        const [channel, label] = channelOf(data.to, data.id === world.me.id);
        const prefix = label ? ["[", make("bdi", "", label), "] "] : [];
        this.#add(channel, [...prefix, nameTag(data.name), ": ", make("bdi", "", data.text)]);
      }
      if (name === "announcement") this.note("[announcement] ", make("bdi", "", data.text));
      if (name === "muted") this.#showMute(data);
      if (name === "unmuted") this.#announce("You can talk again", "");
    });
    field.addEventListener("input", () => this.#count());
    element("chat-form").addEventListener("submit", (event) => {
      event.preventDefault();
      const text = field.value.trim();
      field.value = "";
      field.blur();
      if (!text) return;
      const request = parse(text, world);
      if ("opensReplay" in request) return chooseFile();
      if ("help" in request) return this.note(request.help);
      world.call(request.command, request.args).then(
        () => request.done && this.note(request.done),
        (error) => {
          toast(error);
          field.value ||= text;
        },
      );
    });
    field.addEventListener("keydown", ({ key }) => key === "Escape" && field.blur());
    field.addEventListener("blur", () => {
      element("chat").classList.remove("open");
      this.#log.scrollTop = this.#log.scrollHeight;
    });
  }

  open() {
    element("chat").classList.add("open");
    this.#field.focus();
    this.#count();
  }

  #count() {
    const left = this.#field.maxLength - this.#field.value.length;
    setText("chat-left", left <= FEW_LEFT ? `${left} left` : "");
  }

  /** @param {{reason: string, until: number | null}} mute */
  #showMute({ reason, until }) {
    const end = new Date(Number(until) * 1000);
    // A mute may end later than any date can say.
    const isDated = until !== null && !Number.isNaN(end.getTime());
    const time = () => end.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    this.#announce(isDated ? `You are muted until ${time()}` : "You are muted", reason);
  }

  /** Shows an operator's notice, and keeps it in the log. @type {(what: string, why: string) => void} */
  #announce(what, why) {
    announce(what, why);
    this.note(what, ...(why ? [": ", make("bdi", "", why)] : []));
  }

  /** Logs something that happened. @param {(Node | string)[]} parts */
  note(...parts) {
    return this.#add("note", parts);
  }

  /** @type {(className: string, parts: (Node | string)[]) => HTMLElement} */
  #add(className, parts) {
    const line = make("li", className, ...parts);
    push(this.#log, line, MAX_LINES);
    this.#log.scrollTop = this.#log.scrollHeight;
    return line;
  }
}
