// Two runs side by side: ratios with their intervals and verdicts.

import { address, amendAddress } from "../address.js";
import { button, fill, h } from "../element.js";
import { downloadButtons } from "../results.js";
import { findRun, state } from "../state.js";
import { viewer } from "../viewer.js";
import { moment, runTitle } from "../wording.js";
import { backToHistory } from "./recorded.js";

const SUMMARY = "Each ratio is the new time over the old. A change within the threshold counts as the same.";

export function comparisonPage(given, signal) {
  if (!findRun(given.old) || !findRun(given.new)) return null;
  const old = runSelect("old", given.old);
  const newer = runSelect("new", given.new);
  const threshold = h("input", { id: "threshold", value: given.threshold ?? "5%", autocomplete: "off" });
  const anyDevice = h("input", { type: "checkbox", checked: given.ignore_devices === "true" });
  const downloads = h("div.actions");
  const outcome = h("div");
  let showing = new AbortController();
  signal.addEventListener("abort", () => showing.abort());

  function compare(query) {
    const parameters = {
      old: old.value,
      new: newer.value,
      threshold: threshold.value.trim() || "5%",
      ignore_devices: String(anyDevice.checked),
    };
    amendAddress({ ...parameters, view: query });
    showing.abort();
    showing = new AbortController();
    fill(downloads, downloadButtons("compare", parameters));
    const onOutcome = (error) => (downloads.hidden = Boolean(error));
    fill(outcome, viewer({ path: "compare", parameters, query, signal: showing.signal, onOutcome }).node);
  }

  function swap() {
    [old.value, newer.value] = [newer.value, old.value];
    compare();
  }

  const field = (label, control) => h("div.field", null, h("label", { for: control.id }, label), control);
  const controls = h(
    "div.comparison-controls.card",
    { onchange: () => compare() },
    field("Old", old),
    button("", "⇄", swap, { "aria-label": "Swap old and new", title: "Swap old and new" }),
    field("New", newer),
    field("Threshold", threshold),
    h("label.switch", null, anyDevice, "Compare across machines"),
  );
  compare(given.view);
  const heading = h(
    "header.page-heading",
    null,
    h("h1", null, "Comparison"),
    h("p", null, SUMMARY),
    downloads,
  );
  const content = h("div.sheet", null, backToHistory(), heading, controls, outcome);
  return { title: "Comparison", tab: address("history"), content };
}

function runSelect(id, chosen) {
  const option = (run) => {
    const label = `${runTitle(run)} · ${moment(run.started, "medium")}${run.kind === "sample" ? " · sample" : ""}`;
    return h("option", { value: run.id, selected: run.id === chosen }, label);
  };
  return h("select", { id }, state.runs.filter((run) => !run.error).map(option));
}
