// What a visitor without the right token sees.

import { hasToken, saveToken } from "../api.js";
import { h } from "../element.js";
import { notice } from "../notices.js";

export function lockedPage() {
  const input = h("input", { id: "token", type: "password", autocomplete: "off", required: true });

  function unlock(event) {
    event.preventDefault();
    saveToken(input.value.trim().replace(/^.*[?&]token=([^&#]*).*$/, "$1"));
    location.reload();
  }

  const content = h(
    "form.locked.card",
    { onsubmit: unlock },
    h("h1", null, "This page needs its token"),
    hasToken() && notice("That token is wrong, or is from an earlier start of the server."),
    h(
      "p",
      null,
      "Open the whole address that ",
      h("code", null, "headrace serve"),
      " printed in its terminal, or paste it here. The token changes each time the server starts.",
    ),
    h("div.field", null, h("label", { for: "token" }, "Address or token"), input),
    h("button.primary", null, "Unlock"),
  );
  return { title: "Token needed", content };
}
