// A command line that can be copied.

import { button, h } from "../element.js";

export function commandLine(text) {
  // Flags hold hyphens, at which a line would break.
  const words = text.split(" ").map((word, index) => [index > 0 && " ", h("span", null, word)]);
  const code = h("code", null, words);
  const copy = button(".small", "Copy", copyOrSelect, {
    "aria-label": "Copy the command",
    onblur: () => (copy.textContent = "Copy"),
  });

  async function copyOrSelect() {
    try {
      await navigator.clipboard.writeText(text);
      copy.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(code); // Over plain HTTP to another host there is no clipboard.
      copy.textContent = "Selected";
    }
  }

  return h("div.command-line", null, code, copy);
}
