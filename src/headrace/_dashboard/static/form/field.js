// The frame around every control: its label, its help and its error.

import { h, uniqueId } from "../element.js";

/**
 * `control` has `node`, and `show(texts, edited)` to set its value. With an `input` it gets a label, and
 * without one it is a group with a legend.
 */
export function field({ label, help, half }, control) {
  const error = h("p.field-error", { id: uniqueId(), role: "alert" });
  const hint = help && h("p.field-help", { id: uniqueId() }, help);
  const { input } = control;
  if (input) input.id = uniqueId();
  const node = input
    ? h("div.field", null, h("label", { for: input.id }, label), control.node, error, hint)
    : h("fieldset.field", null, h("legend", null, label), control.node, error, hint);
  node.classList.toggle("half", Boolean(half));
  const described = input ?? node;
  described.setAttribute(
    "aria-describedby",
    [error, hint]
      .filter(Boolean)
      .map((text) => text.id)
      .join(" "),
  );

  function showError(message = "") {
    if (error.textContent !== message) error.textContent = message;
    described.ariaInvalid = message ? "true" : null;
    if (message) node.closest("details")?.setAttribute("open", "");
  }

  const focus = () => (input ?? node.querySelector("input:enabled"))?.focus();
  return { node, showError, focus, show: control.show, objection: control.objection };
}
