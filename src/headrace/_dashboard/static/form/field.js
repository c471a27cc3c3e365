// The frame around every control: its label, its error, a note on how an edit is read, and its help.

import { h, uniqueId } from "../element.js";

/**
 * `control` has `node`, and `show(texts, edited)` to set its value. With an `input` it gets a label, and
 * without one it is a group with a legend. It may have `validate(texts)`, which returns a message.
 */
export function field({ label, help, half }, control) {
  const error = h("p.field-error", { id: uniqueId(), role: "alert" });
  const note = h("p.field-note", { id: uniqueId() });
  const lines = [error, note];
  if (help) lines.push(h("p.field-help", { id: uniqueId() }, help));
  const { input } = control;
  if (input) input.id = uniqueId();
  const node = input
    ? h("div.field", null, h("label", { for: input.id }, label), control.node, lines)
    : h("fieldset.field", null, h("legend", null, label), control.node, lines);
  node.classList.toggle("half", Boolean(half));
  const described = input ?? node;
  described.setAttribute("aria-describedby", lines.map((line) => line.id).join(" "));

  function showError(message = "") {
    if (error.textContent !== message) error.textContent = message;
    described.ariaInvalid = message ? "true" : null;
    if (message) node.closest("details")?.setAttribute("open", "");
  }

  function show(texts, edited, reading = "") {
    control.show(texts, edited);
    note.textContent = input ? reading : "";
  }

  const focus = () => (input ?? node.querySelector("input:enabled"))?.focus();
  return { node, show, showError, focus, validate: control.validate };
}
