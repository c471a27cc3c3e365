// Starts the dashboard, and opens the page that the address names.

import { showActivity } from "./activity.js";
import { address, benchmarkAddress, currentAddress } from "./address.js";
import { adoptToken, connection, get } from "./api.js";
import { button, fill, h } from "./element.js";
import { markTab, showNavigation } from "./navigation.js";
import { announce, emptyState, notice } from "./notices.js";
import { benchmarkPage } from "./pages/benchmark.js";
import { comparisonPage } from "./pages/comparison.js";
import { historyPage } from "./pages/history.js";
import { lockedPage } from "./pages/locked.js";
import { casePage, commitsPage, runPage } from "./pages/recorded.js";
import { followJobs, refreshJobs, refreshRuns, state, watch } from "./state.js";

/** Each takes the address's parameters and a signal that aborts on leaving. It gives null for no such thing. */
const PAGES = new Map([
  ["race", benchmarkPage],
  ["history", historyPage],
  ["run", runPage],
  ["case", casePage],
  ["commits", commitsPage],
  ["compare", comparisonPage],
]);

const main = document.getElementById("page");
let visit = new AbortController();

function show(build) {
  visit.abort();
  visit = new AbortController();
  const { title, tab, content } = build(visit.signal) ?? missingPage();
  document.title = `${title} · Headrace`;
  markTab(tab);
  fill(main, content);
}

function missingPage() {
  const link = h("a.button", { href: address("history") }, "Open the history");
  const text = "This address names a run or a benchmark that the server does not have.";
  return { title: "Not found", content: emptyState("Nothing here", text, link) };
}

function openAddress() {
  if (!currentAddress().page) history.replaceState(null, "", benchmarkAddress(state.benchmarks[0].id));
  const { page, parameters } = currentAddress();
  show((signal) => PAGES.get(page)?.(parameters, signal));
}

async function start() {
  // The runs are listed again after the jobs. Asking at once lets the server begin on files that are new to it.
  const answers = [get("benchmarks"), refreshJobs(), refreshRuns()];
  const [{ machine, benchmarks, problems }, version] = await Promise.all(answers);
  state.benchmarks = benchmarks;
  document.getElementById("machine").textContent = `This machine: ${machine}`;
  showNavigation();
  watch(showActivity);
  openAddress();
  if (problems.length) announce(new Error(problems.join("\n")));
  addEventListener("hashchange", () => {
    openAddress();
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
    refreshRuns().catch(announce);
  });
  // Coming back from a terminal, where a run may have been made.
  addEventListener("focus", () => refreshRuns().catch(announce));
  await followJobs(version);
}

function showLoss(error) {
  if (error.status === 401) return;
  if (error.status === undefined) reportError(error);
  const reload = button("", "Reconnect", () => location.reload());
  main.before(h("div.loss", null, notice(h("span", null, error.message), reload)));
}

adoptToken();
document.getElementById("skip").addEventListener("click", () => main.focus());
connection.addEventListener("unauthorized", () => main.querySelector(".locked") || show(lockedPage));
start().catch(showLoss);
