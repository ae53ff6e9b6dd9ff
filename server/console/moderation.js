// What an operator can do to an account. Each asks first, and acts on whom it named when it asked.

import { field, openDialog } from "./dialog.js";
import { button, isolated, make } from "./shared/dom.js";
import { date } from "./shared/format.js";

/** @import { Account, Sanction } from "./responses.js" */
/** @import { DialogForm } from "./dialog.js" */

/** @typedef {{ account: Account, name: string, address: string | null }} Target */

const MINUTES = {
  "10 minutes": 10,
  "1 hour": 60,
  "1 day": 1440,
  "7 days": 7 * 1440,
  "30 days": 30 * 1440,
  "For ever": "",
};

/** Its own id, if it has one, outlasts its characters. @param {Account} account */
export const routeOf = ({ id, characters }) => (id === null ? `entities/${characters[0]?.id}` : `accounts/${id}`);

/** @param {Account} account */
export const nameOf = ({ id, name, characters, deleted_names }) =>
  name ?? characters[0]?.name ?? deleted_names[0] ?? `account ${id}`;

/**
 * Their actions are those of `moderate`.
 * @param {Account} account
 * @param {boolean} isOnline
 */
export function moderationButtons({ login, characters, ban, mute }, isOnline) {
  return [
    // A kick reaches the account's other characters too, and one of them may be online.
    button("kick", "Kick", { disabled: !isOnline && characters.length < 2 }),
    button("mute", mute ? "Change mute" : "Mute"),
    mute && button("unmute", "Unmute"),
    button("ban", ban ? "Change ban" : "Ban", { class: "danger" }),
    ban && button("unban", "Unban"),
    login === "password" && button("password", "Set password"),
    button("delete-account", "Delete account", { class: "danger" }),
  ];
}

/**
 * @param {string} action The last part of its route.
 * @param {Target} target
 */
export function moderate(action, target) {
  const { heading, done, ...form } = FORMS[action](target);
  openDialog({
    ...form,
    title: [`${heading ?? form.verb} `, isolated(target.name)],
    route: `${routeOf(target.account)}/${action}`,
    report: () => [`${done} `, isolated(target.name)],
  });
}

/** @param {Sanction | null} [current] */
const reasonField = (current) => field("Reason, which the player sees", { name: "reason", value: current?.reason ?? "" });

/**
 * @param {keyof typeof MINUTES} usual
 * @param {Sanction | null} current It is not shortened unless the operator says so.
 */
function durationField(usual, current) {
  const left = current && (current.until ?? Infinity) - Date.now() / 1000;
  const longer = Object.entries(MINUTES).find(([, minutes]) => (Number(minutes) || Infinity) * 60 >= (left ?? 0));
  const options = Object.entries(MINUTES).map(([label, minutes]) => {
    return make("option", { value: `${minutes}`, selected: label === (current ? longer?.[0] : usual) }, label);
  });
  return make("label", "field", "Duration, from now", make("select", { name: "minutes" }, ...options));
}

/** @type {(address: string, checked: boolean) => HTMLElement} */
function addressField(address, checked) {
  const box = make("input", { type: "checkbox", name: "address", value: address, checked });
  return make("label", "check", box, `Also refuse new accounts from ${address}`);
}

/** @param {Sanction} current */
const endNote = ({ until }) => (until === null ? "It has no end now." : `It now ends at ${date(until)}.`);

/** @param {Record<string, string>} values */
const sanctionBody = ({ reason, minutes }) => ({ reason, minutes: Number(minutes) || undefined });

/**
 * @typedef {object} ActionForm
 * @property {string} [heading] What comes before the name, if not the verb.
 * @property {string} done What comes before the name in the toast.
 */

/** @type {Record<string, (target: Target) => Omit<DialogForm, "title" | "route" | "report"> & ActionForm>} */
const FORMS = {
  kick: () => ({
    verb: "Kick",
    done: "Kicked",
    note: ["Every character of the account is disconnected, and may come back."],
    fields: [reasonField()],
    body: sanctionBody,
  }),
  mute: ({ account: { mute } }) => ({
    verb: mute ? "Change" : "Mute",
    heading: mute ? "Change the mute of" : "Mute",
    done: "Muted",
    note: [mute ? endNote(mute) : "No character of the account can chat."],
    fields: [reasonField(mute), durationField("1 hour", mute)],
    body: sanctionBody,
  }),
  unmute: () => ({ verb: "Unmute", done: "Unmuted", note: ["The account can chat again."] }),
  ban({ account: { ban }, address: seen }) {
    const address = ban?.address ?? seen;
    return {
      verb: ban ? "Change" : "Ban",
      heading: ban ? "Change the ban of" : "Ban",
      done: "Banned",
      note: [ban ? endNote(ban) : "Every character of the account is disconnected, and cannot log in."],
      fields: [reasonField(ban), durationField("1 day", ban), address && addressField(address, Boolean(ban?.address))],
      isDestructive: true,
      body: (values) => ({ ...sanctionBody(values), address: values.address ?? null }),
    };
  },
  unban: () => ({ verb: "Unban", done: "Unbanned", note: ["The account can log in again."] }),
  password: ({ account }) => ({
    verb: "Set password",
    heading: "Set the password of",
    done: "Set the password of",
    note: ["The account ", isolated(account.name ?? ""), " must then log in again on every device."],
    fields: [
      field("New password", {
        name: "password",
        type: "password",
        autocomplete: "new-password",
        required: true,
        minlength: "8",
      }),
    ],
    isDestructive: true,
    body: ({ password }) => ({ password }),
  }),
  "delete-account": ({ account }) => ({
    verb: "Delete account",
    heading: "Delete the account of",
    done: "Deleted the account of",
    note: [
      "This cannot be undone.",
      account.characters.length > 0 && " It deletes these characters and all that they own: ",
      ...account.characters.flatMap(({ name }, index) => [index > 0 && ", ", isolated(name)]),
    ],
    fields: [field("Type “delete” to confirm", { required: true, pattern: "[Dd]elete" })],
    isDestructive: true,
  }),
};
