// Telling the user that something went wrong, or that there is nothing yet.

import { button, h } from "./element.js";

export const notice = (...content) => h("div.notice", { role: "alert" }, content);

const alerts = document.getElementById("alerts");

/** Show the failure of an action above every page, until it is dismissed. */
export function announce(error) {
  if (error.name === "AbortError" || error.status === 401) return;
  if ([...alerts.children].some((shown) => shown.firstChild.textContent === error.message)) return;
  const close = actionButton(".small", "Dismiss", async () => message.remove());
  const message = notice(h("span", null, error.message), close);
  alerts.append(message);
}

/**
 * A button for a request: a second press does nothing until it is answered, and a failure is announced.
 * The second click of a double click is ignored, since another row's button may have moved under it.
 */
export function actionButton(selector, label, action, attributes) {
  const node = button(selector, label, press, attributes);
  async function press(event) {
    if (node.ariaBusy || event.detail > 1) return;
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
