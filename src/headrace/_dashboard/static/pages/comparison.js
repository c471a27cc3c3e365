// Two runs side by side: ratios with their intervals and verdicts.

import { address, amendAddress } from "../address.js";
import { button, h } from "../element.js";
import { downloadButtons } from "../results.js";
import { findRun, state } from "../state.js";
import { viewer } from "../viewer.js";
import { moment, runTitle } from "../wording.js";
import { backToHistory } from "./history.js";

const SUMMARY = "Each ratio is new over old. A change within the threshold counts as the same.";

export function comparisonPage(given, signal) {
  if (!findRun(given.old) || !findRun(given.new)) return null;
  const old = runSelect("old", given.old);
  const newer = runSelect("new", given.new);
  const threshold = h("input", { id: "threshold", value: given.threshold ?? "5%", autocomplete: "off" });
  const anyDevice = h("input", { type: "checkbox", checked: given.ignore_devices === "true" });
  const chosen = () => ({
    old: old.value,
    new: newer.value,
    threshold: threshold.value.trim() || "5%",
    ignore_devices: String(anyDevice.checked),
  });
  // The buttons and the view stay through a change, since the click that ends an edit may be on one of them.
  const parameters = chosen();
  const downloads = h("div.actions", null, downloadButtons("compare", chosen));
  const view = viewer({ path: "compare", parameters, query: given.view, signal, runId: () => newer.value });

  function compare() {
    amendAddress(Object.assign(parameters, chosen()));
    view.reset();
  }

  function swap() {
    [old.value, newer.value] = [newer.value, old.value];
    compare();
  }

  const field = (label, control) => h("div.field", null, h("label", { for: control.id }, label), control);
  const controls = h(
    "div.comparison-controls.card",
    { onchange: compare },
    field("Old", old),
    button("", "⇄", swap, { "aria-label": "Swap old and new", title: "Swap old and new" }),
    field("New", newer),
    field("Threshold", threshold),
    h("label.switch", null, anyDevice, "Compare across machines"),
  );
  const heading = h(
    "header.page-heading",
    null,
    h("h1", null, "Comparison"),
    h("p", null, SUMMARY),
    downloads,
  );
  const content = h("div.sheet", null, backToHistory(), heading, controls, view.node);
  return { title: "Comparison", tab: address("history"), content };
}

function runSelect(id, chosen) {
  const option = (run) => {
    const facts = [runTitle(run), moment(run.started, true), run.kind === "sample" ? "sample" : run.source];
    const label = facts.filter(Boolean).join(" · ");
    return h("option", { value: run.id, selected: run.id === chosen }, label);
  };
  return h("select", { id }, state.runs.filter((run) => !run.error).map(option));
}
