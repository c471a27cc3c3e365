// Pages reached from the history: one run, and one case over time.

import { address } from "../address.js";
import { h } from "../element.js";
import { queue } from "../queue.js";
import { runResults } from "../results.js";
import { findRun } from "../state.js";
import { viewer } from "../viewer.js";
import { runTitle } from "../wording.js";
import { backToHistory } from "./history.js";

export function runPage({ id, view }, signal) {
  const run = findRun(id);
  if (!run) return null;
  const results = runResults(id, { title: (run) => h("h1", null, run.name), query: view, signal });
  const content = h("div.sheet", null, backToHistory(), queue(signal), results);
  return { title: runTitle(run), tab: address("history"), content };
}

export function casePage({ run, case: followed, view }, signal) {
  if (!followed || !findRun(run)) return null;
  const title = "A case over time";
  const content = h(
    "div.sheet",
    null,
    backToHistory(),
    h(
      "header.page-heading",
      null,
      h("h1", null, title),
      h("p", null, "One measurement, in every run of the same file with the same settings."),
    ),
    viewer({ path: "history", parameters: { run, case: followed }, query: view, signal }).node,
  );
  return { title, tab: address("history"), content };
}
