// Pages reached from the history: one run, all cases over commits, and one case over time.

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

export function commitsPage({ run = "", view }, signal) {
  const title = "Over commits";
  const about = "Each case at every measured commit, with the steps at which it got slower or faster.";
  const linkOf = (link) => ({ run: link.split("/", 1)[0], case: link.slice(link.indexOf("/") + 1) });
  const content = h(
    "div.sheet",
    null,
    backToHistory(),
    h("header.page-heading", null, h("h1", null, title), h("p", null, about)),
    viewer({ path: "timelines", parameters: { run }, query: view, signal, linkOf }).node,
  );
  return { title, tab: address("history"), content };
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
