// The bar at the top: a tab for each page.

import { address, benchmarkAddress } from "./address.js";
import { fill, h } from "./element.js";
import { state } from "./state.js";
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
}

export function markTab(href) {
  for (const tab of document.querySelectorAll("#navigation a")) {
    tab.ariaCurrent = tab.getAttribute("href") === href ? "page" : null;
  }
}
