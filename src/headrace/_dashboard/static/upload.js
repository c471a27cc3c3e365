// Adding result files from the user's computer, by a button or by dropping them.

import { upload } from "./api.js";
import { button, h } from "./element.js";
import { announce } from "./notices.js";
import { refreshRuns } from "./state.js";

/** A button, which also makes the page take dropped files. `onUploaded` gets each new run. */
export function uploadButton(onUploaded, signal) {
  const input = h("input", {
    type: "file",
    multiple: true,
    hidden: true,
    onchange: () => send([...input.files]),
  });
  const trigger = button("", "Upload results", () => input.click());

  async function send(files) {
    input.value = ""; // So that choosing the same file again is a change.
    trigger.ariaBusy = "true";
    const failures = [];
    for (const file of files) {
      try {
        const run = await upload(file);
        await refreshRuns();
        if (!signal.aborted) onUploaded(run);
      } catch ({ message }) {
        failures.push(message.includes(file.name) ? message : `${file.name}: ${message}`);
      }
    }
    if (failures.length) announce(new Error(failures.join("\n")));
    trigger.ariaBusy = null;
  }

  function takeDrop(event) {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (event.type === "drop") send([...event.dataTransfer.files]);
  }

  for (const type of ["dragover", "drop"]) document.addEventListener(type, takeDrop, { signal });
  return [trigger, input];
}
