// Telling the user that something went wrong, or that there is nothing yet.

import { button, fill, h } from "./element.js";

export const notice = (...content) => h("div.notice", { role: "alert" }, content);

/** Show the failure of an action above the page, until it is dismissed or the page changes. */
export function announce(error) {
  if (error.name === "AbortError" || error.status === 401) return;
  const message = notice(h("span", null, error.message), button(".small", "Dismiss", dismiss));
  fill(document.getElementById("alerts"), message);
}

export const dismiss = () => fill(document.getElementById("alerts"));

/** A button for a request: a second press does nothing until it is answered, and a failure is announced. */
export function actionButton(selector, label, action, attributes) {
  const node = button(selector, label, press, attributes);
  async function press() {
    if (node.ariaBusy) return;
    node.ariaBusy = "true";
    await action().catch(announce);
    node.ariaBusy = null;
  }
  return node;
}

export function emptyState(title, text, ...actions) {
  const bars = h("div.empty-bars", { "aria-hidden": "true" }, h("i"), h("i"), h("i"));
  return h(
    "div.empty-state",
    null,
    bars,
    h("h2", null, title),
    h("p", null, text),
    h("div.actions", null, actions),
  );
}
