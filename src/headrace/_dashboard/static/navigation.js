// The bar at the top: a tab for each page, and what the machine is busy with.

import { address, benchmarkAddress } from "./address.js";
import { fill, h } from "./element.js";
import { findBenchmark, isActive, state, watch } from "./state.js";
import { benchmarkTitle } from "./wording.js";

const SUITE_ORDER = ["loader", "conv", "storage", "pipeline", "transforms"];

/** The user's own benchmarks first, since they were named on purpose. */
export const inTabOrder = (benchmarks) => benchmarks.toSorted((a, b) => place(a) - place(b));

const place = ({ suite, name }) => (suite ? SUITE_ORDER.indexOf(name) : -1);

export function showNavigation() {
  const tab = (href, title) => h("a", { href }, title);
  fill(
    document.getElementById("navigation"),
    state.benchmarks.map((benchmark) => tab(benchmarkAddress(benchmark.id), benchmarkTitle(benchmark))),
    tab(address("history"), "History"),
  );
  watch(showActivity);
}

export function markTab(href) {
  for (const tab of document.querySelectorAll("#navigation a")) {
    tab.ariaCurrent = tab.getAttribute("href") === href ? "page" : null;
  }
}

function showActivity() {
  const link = document.getElementById("activity");
  const active = state.jobs.filter(isActive);
  const job = active.find((each) => each.state !== "queued") ?? active[0];
  link.hidden = !job;
  if (!job) return;
  const benchmark = findBenchmark(job.benchmark);
  const progress = job.total ? ` ${Math.floor((100 * job.done) / job.total)}%` : "";
  const waiting = active.length > 1 ? ` · ${active.length - 1} queued` : "";
  link.href = benchmark ? benchmarkAddress(benchmark.id) : address("history");
  link.textContent = `${benchmark ? benchmarkTitle(benchmark) : job.benchmark}${progress}${waiting}`;
}
