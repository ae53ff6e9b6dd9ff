// The log of what was said and given, and the line to speak into.

import { hsl } from "../art/brush.js";
import { lookOf } from "../art/wizard.js";
import { parse } from "./chat-commands.js";
import { element, input, make, push } from "./dom.js";
import { chooseFile } from "./match-files.js";
import { toast } from "./notices.js";

/** @import { World } from "../zonecast.js" */

const MOST_LINES = 60;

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
      if (name === "prize") this.note(`You won ${data.gold} gold`);
      if (name === "gift") this.note(nameTag(data.from), ` gave you ${data.gold} gold`);
    });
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
  }

  /** Logs something that happened. @param {(Node | string)[]} parts */
  note(...parts) {
    this.#add("note", parts);
  }

  /** @type {(className: string, parts: (Node | string)[]) => void} */
  #add(className, parts) {
    push(this.#log, make("li", className, ...parts), MOST_LINES);
    this.#log.scrollTop = this.#log.scrollHeight;
  }
}
