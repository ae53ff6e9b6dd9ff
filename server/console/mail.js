// Messages that neither end would take, which wait for an operator to resend or discard them.

import { get } from "./api.js";
import { field, openDialog } from "./dialog.js";
import { link } from "./selection.js";
import { button, byId, make, onAction, show } from "./shared/dom.js";
import { count } from "./shared/format.js";
import { tree } from "./tree.js";

/** @import { Id, Envelope } from "./responses.js" */

onAction(byId("mail"), (action, id) => (action === "resend" ? resend(id) : discard(id)));

export async function refreshMail() {
  /** @type {{ total: number, letters: Envelope[] }} */
  const { total, letters: messages } = await get("mail");
  const more = `These are the first ${messages.length} of ${count(total)}.`;
  show(
    byId("mail"),
    ...messages.map(card),
    total === 0 && make("p", "note", "No mail is undelivered. A message that neither end takes waits here."),
    total > messages.length && make("p", "note", more),
  );
}

/** @param {Id} id */
const party = (id) => (id ? link(id, `entity ${id}`) : "the outside");

/** @param {Envelope} envelope */
function card({ id, sender, recipient, topic, mail }) {
  return make(
    "div",
    { class: "card", "data-key": `${id}`, "data-subject": `${id}` },
    make("div", "title", make("h2", "", `Message ${id}`), make("span", "badge dim", topic)),
    make("p", "", "From ", party(sender), " to ", party(recipient)),
    tree(mail),
    make("div", "buttons", button("resend", "Resend"), button("discard", "Discard", { class: "danger" })),
  );
}

/** @param {string} id */
function resend(id) {
  openDialog({
    title: [`Resend message ${id}`],
    note: [
      "Leave the field empty to try the same entity again, or give the id of another. ",
      "If neither end takes the message this time either, it comes back to this list.",
    ],
    fields: [
      field("To the entity", {
        name: "to",
        inputmode: "numeric",
        pattern: "\\d{1,15}",
        placeholder: "The same one",
        title: "A whole number",
      }),
    ],
    verb: "Resend",
    route: `mail/${id}/resend`,
    body: ({ to }) => (to ? { to: Number(to) } : {}),
    report: () => [`Resent message ${id}`],
  });
}

/** @param {string} id */
function discard(id) {
  openDialog({
    title: [`Discard message ${id}`],
    note: ["Whatever it carries is lost. This cannot be undone."],
    verb: "Discard",
    isDestructive: true,
    route: `mail/${id}/discard`,
    report: () => [`Discarded message ${id}`],
  });
}
