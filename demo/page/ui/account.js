// The account dialog. A guest is offered a name and a password; an account has its characters, its
// password and the ways out. Whatever changes who is playing loads the page afresh.

import { SOCKET, startOver } from "../identity.js";
import { CLIENT_VERSION } from "../rules.js";
import { Account, connect } from "../zonecast.js";
import { button, element, find, input, make, setText } from "./dom.js";
import { makePortrait } from "./icons.js";
import { openLogin } from "./login.js";
import { clearForms, onSubmit, perform } from "./request.js";

/** @import { Guest, Profile, World } from "../zonecast.js" */

/** @typedef {"loading" | "guest" | "code" | "member" | "password" | "delete"} AccountPage */

/** `connect` would wait for as long as the world is away or full. */
const NEW_CHARACTER_TIMEOUT_MS = 15_000;

/** @type {(name: string, ...rest: HTMLElement[]) => HTMLElement} */
const portraitRow = (name, ...rest) => make("li", "", makePortrait(name), make("bdi", "", name), ...rest);

export class AccountDialog {
  #dialog = find("account", HTMLDialogElement);
  #world;
  #account;
  /** @type {Profile} */
  #profile = { name: null, characters: [] };
  /** @type {string | null} The character that the delete view is about, or null for the account. */
  #characterToDelete = null;

  /** @param {World} world */
  constructor(world) {
    const dialog = this.#dialog;
    this.#world = world;
    // Not the remembered token, which another tab may replace with someone else's.
    this.#account = new Account(SOCKET, { token: world.token });

    /** @type {Record<string, () => void>} */
    const presses = {
      back: () => this.#showProfile(this.#profile),
      password: () => this.#show("password", "Change password"),
      delete: () => this.#askToDelete(null),
      code: () => this.#showCode(),
      "log-in": () => this.#logIn(),
      "log-out": () => perform(dialog, () => this.#account.logOut().then(() => startOver())),
    };
    for (const [name, press] of Object.entries(presses)) {
      for (const target of dialog.querySelectorAll(`[data-press="${name}"]`)) {
        target.addEventListener("click", press);
      }
    }
    onSubmit(dialog, "register-form", () => this.#register());
    onSubmit(dialog, "character-form", () => this.#makeCharacter());
    onSubmit(dialog, "password-form", () => this.#changePassword());
    onSubmit(dialog, "delete-form", () => this.#delete());
    dialog.addEventListener("close", () => clearForms(dialog));
  }

  open() {
    this.#dialog.showModal();
    perform(this.#dialog, async () => {
      this.#show("loading", "Your account");
      const [profile, guests] = await Promise.all([this.#account.describe(), this.#account.guests()]);
      const others = profile.name === null ? guests.filter(({ id }) => id !== this.#world.me.id) : [];
      element("guests").replaceChildren(...others.map((guest) => this.#guestRow(guest)));
      element("other-guests").hidden = others.length === 0;
      this.#showProfile(profile);
    });
  }

  /** @type {(view: AccountPage, title: string, notice?: string) => void} */
  #show(view, title, notice = "") {
    clearForms(this.#dialog);
    setText("account-title", title);
    setText("account-news", notice);
    for (const part of this.#dialog.querySelectorAll("[data-view]")) {
      part.toggleAttribute("hidden", part.getAttribute("data-view") !== view);
    }
    // The button that had the focus may be gone. A field would bring up a phone's keyboard.
    element("account-title").focus();
  }

  /** @type {(profile: Profile, notice?: string) => void} */
  #showProfile(profile, notice) {
    this.#profile = profile;
    if (profile.name === null) return this.#show("guest", "Save your character", notice);
    setText("account-name", profile.name);
    // These tell a password manager whose password is asked for.
    for (const id of ["password-user", "delete-user"]) input(id).defaultValue = profile.name;
    element("characters").replaceChildren(...profile.characters.map((one) => this.#row(one)));
    this.#show("member", "Your account", notice);
  }

  /** @param {Profile["characters"][0]} character */
  #row({ id, name }) {
    if (id === this.#world.me.id) return portraitRow(name, make("small", "", "Playing"));
    const remove = button("link danger", () => this.#askToDelete(name), "Delete");
    const play = button("", () => startOver(name), "Play");
    [remove.ariaLabel, play.ariaLabel] = [`Delete ${name}`, `Play ${name}`];
    return portraitRow(name, remove, play);
  }

  /** @param {Guest} guest */
  #guestRow({ name, code }) {
    const change = () => this.#account.logIn({ code }).then(() => startOver());
    const play = button("", () => perform(this.#dialog, change), "Play");
    play.ariaLabel = `Play ${name}`;
    return portraitRow(name, play);
  }

  #showCode() {
    setText("recovery-code", this.#account.recoveryCode ?? "");
    this.#show("code", "Recovery code");
  }

  #logIn() {
    this.#dialog.close();
    const guest = make("bdi", "", this.#world.me.state.name);
    openLogin(guest, " stays in this browser, and is back when you log out.");
  }

  async #register() {
    const name = input("register-name").value.trim();
    const password = input("register-password").value;
    const profile = await this.#account.register({ name, password });
    this.#showProfile(profile, "Saved. You can now log in on any device.");
  }

  /** Makes it by logging in as it, so that a refusal is told here and play goes on. */
  async #makeCharacter() {
    const character = input("character-name").value.trim();
    const isTaken = this.#profile.characters.some(({ name }) => {
      return name.toLowerCase() === character.toLowerCase();
    });
    if (isTaken) throw new Error("you already have a character of that name");
    const signal = AbortSignal.timeout(NEW_CHARACTER_TIMEOUT_MS);
    const login = { token: this.#account.token, character, client: CLIENT_VERSION };
    const world = await connect(SOCKET, { ...login, signal }).catch((error) => {
      throw signal.aborted ? new Error("the world is away or full, so try again later") : error;
    });
    world.close();
    await startOver(character);
  }

  async #changePassword() {
    const [password, newPassword] = [input("password-old").value, input("password-new").value];
    const profile = await this.#account.changePassword({ password, newPassword });
    this.#showProfile(profile, "Changed. Your other devices are logged out.");
  }

  /** @param {string | null} character */
  #askToDelete(character) {
    const { name } = this.#profile;
    this.#characterToDelete = character;
    const isAccount = character === null && name !== null;
    const subject = make("bdi", "", character ?? name ?? this.#world.me.state.name);
    const rest = isAccount ? " and all its characters" : " and everything they own";
    const start = isAccount ? "The account " : "";
    element("delete-warning").replaceChildren(start, subject, `${rest} will be gone for good.`);
    element("delete-proof").hidden = input("delete-password").disabled = name === null;
    this.#show("delete", isAccount ? "Delete account" : "Delete character");
  }

  async #delete() {
    const [name, password] = [this.#characterToDelete, input("delete-password").value || undefined];
    if (name === null) {
      await this.#account.delete({ password });
      await startOver();
    } else {
      this.#showProfile(await this.#account.deleteCharacter({ name, password }), "Deleted.");
    }
  }
}
