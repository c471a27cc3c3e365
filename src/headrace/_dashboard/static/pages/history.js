// Every run, upload and sample, and the choice of two to compare.

import { address, amendAddress, currentAddress, runAddress } from "../address.js";
import { button, fill, h } from "../element.js";
import { actionButton, emptyState } from "../notices.js";
import { queue } from "../queue.js";
import { isRunning, resumeButton, runDownloads, runTags, samplesButton } from "../results.js";
import { findRun, removeRun, state, watch } from "../state.js";
import { uploadButton } from "../upload.js";
import { count, moment, runTitle } from "../wording.js";

const RUNS_AT_ONCE = 50;
const SUMMARY = "Runs from here and from the command line. Open one to follow any of its cases over time.";
const INVITATION =
  "Run a benchmark, or drop a result file here: Headrace's own, or another tool's that headrace show can read.";

let lastVisit = address("history");

/** A link to the history as it was left. */
export const backToHistory = () => h("a.back", { href: lastVisit }, "History");

/** The filter, the picks and the length of the list are kept in the address, so that Back restores them. */
export function historyPage(given, signal) {
  let picked = given.picked?.split(",").slice(-2) ?? [];
  let limit = Number(given.limit) || RUNS_AT_ONCE;
  let listed;
  const list = h("ul.run-list");
  const footer = h("div.run-list-footer");
  const hint = h("span.pick-hint", { role: "status" });
  const compare = button(".primary", "Compare", () => (location.hash = comparisonOf(picked)));
  const filter = h("input", {
    type: "search",
    value: given.filter,
    placeholder: "Filter",
    "aria-label": "Filter runs",
    oninput: showRuns,
  });
  const table = h("section.card", null, h("div.run-toolbar", null, filter, hint, compare), list, footer);
  const empty = emptyState("No runs yet", INVITATION);

  function pick(id, wanted) {
    picked = [...picked.filter((other) => other !== id), ...(wanted ? [id] : [])].slice(-2);
    showPicked();
  }

  function showPicked() {
    picked = picked.filter(findRun);
    for (const box of list.querySelectorAll("input")) box.checked = picked.includes(box.value);
    hint.textContent = ["Pick two runs to compare", "Pick one more", "Two runs picked"][picked.length];
    compare.disabled = picked.length < 2;
    if (currentAddress().page !== "history") return; // News may come between a click on a link and its page.
    amendAddress({ filter: filter.value, picked: picked.join(), limit: limit > RUNS_AT_ONCE && limit });
    lastVisit = location.hash;
  }

  function showRuns() {
    const words = filter.value.toLowerCase().split(/\s+/);
    const matching = state.runs.filter((run) => words.every((word) => searchable(run).includes(word)));
    const showMore = () => {
      limit += RUNS_AT_ONCE;
      showRuns();
    };
    fill(
      list,
      matching.slice(0, limit).map((run) => runRow(run, pick)),
    );
    fill(
      footer,
      !matching.length && "No run matches the filter.",
      matching.length > limit && button("", `Show more of the ${count(matching.length, "run")}`, showMore),
    );
    table.hidden = !state.runs.length;
    empty.hidden = !table.hidden;
    showPicked();
  }

  watch(() => {
    // Progress changes nothing here, and new rows would lose the focus.
    const listing = JSON.stringify([state.runs, state.jobs.map((job) => job.state)]);
    if (listing !== listed) showRuns();
    listed = listing;
  }, signal);

  const actions = h(
    "div.actions",
    null,
    h("a.button", { href: address("commits") }, "Over commits"),
    samplesButton(),
    uploadButton((run) => pick(run.id, true), signal),
  );
  const heading = h("header.page-heading", null, h("h1", null, "History"), h("p", null, SUMMARY), actions);
  const content = h("div.sheet", null, heading, queue(signal), table, empty);
  return { title: "History", tab: address("history"), content };
}

const searchable = (run) =>
  [run.name, run.kind, run.machine, run.command, run.source, ...run.benchmarks].join(" ").toLowerCase();

/** The one that was measured earlier is the old one. Without dates, the one that was picked first. */
function comparisonOf(picked) {
  const [first, second] = picked.map((id) => new Date(findRun(id).started ?? NaN));
  const [old, newer] = first > second ? picked.toReversed() : picked;
  return address("compare", { old, new: newer });
}

function runRow(run, pick) {
  const box = h("input", {
    type: "checkbox",
    value: run.id,
    disabled: Boolean(run.error),
    "aria-label": `Pick ${runTitle(run)}, ${moment(run.started)}`,
    onchange: () => pick(run.id, box.checked),
  });
  const link = h("a", { href: runAddress(run.id) }, runTitle(run));
  const source = run.kind === "upload" ? moment(run.saved, true) : run.source;
  const name = h("div.run-title", null, link, runTags(run), source && h("small.muted", null, source));
  const detail = run.error ?? run.command ?? run.benchmarks.join(", ");
  const cases = !run.error && !isRunning(run) && count(run.cases, "case");
  const origin = [cases, run.machine].filter(Boolean).join(" · ");
  return h(
    "li",
    null,
    h("label.run-pick", null, box),
    h("div.run-what", null, name, h("code", { title: detail }, detail)),
    h("div.run-when", null, h("span", null, moment(run.started)), h("small", { title: origin }, origin)),
    h("div.actions", null, resumeButton(run), removeButton(run), !run.error && runDownloads(run)),
  );
}

function removeButton(run) {
  if (run.kind === "run") return null;
  return actionButton(".small", "Remove", async () => {
    // A sample can be loaded again, while the original of an upload may be gone.
    if (run.kind === "sample" || confirm(`Remove ${run.name} from the history?`)) await removeRun(run);
  });
}
