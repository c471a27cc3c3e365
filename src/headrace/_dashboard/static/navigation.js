// The bar at the top: a tab for each page.

import { address, benchmarkAddress } from "./address.js";
import { onBenchmarksChange, refreshBenchmarks } from "./catalogue.js";
import { fill, h } from "./element.js";
import { announce } from "./notices.js";
import { state } from "./state.js";

let currentTab;

export function showNavigation() {
  showTabs();
  onBenchmarksChange(showTabs);
  // Coming back from an editor, where a served file may have been changed.
  addEventListener("focus", () => refreshBenchmarks().catch(announce));
}

function showTabs() {
  const tab = (href, title) => h("a", { href }, title);
  // Benchmarks of one name are told apart by their files.
  const namesakes = Map.groupBy(state.benchmarks, ({ title }) => title);
  const tabs = state.benchmarks.map(({ id, title, file }) =>
    tab(benchmarkAddress(id), namesakes.get(title).length > 1 ? `${title} (${file})` : title),
  );
  fill(document.getElementById("navigation"), tabs, tab(address("history"), "History"));
  markTab(currentTab);
}

export function markTab(href) {
  currentTab = href;
  for (const tab of document.querySelectorAll("#navigation a")) {
    tab.ariaCurrent = tab.getAttribute("href") === href ? "page" : null;
  }
}
