// Keeps the list of benchmarks in step with the served files, which the user may edit at any time.

import { get } from "./api.js";
import { refreshRuns, state } from "./state.js";

const changes = new EventTarget();
let latestRequest = 0;

/** Calls `listener` after each change of the list, until `signal` aborts. */
export const onBenchmarksChange = (listener, signal) => changes.addEventListener("change", listener, { signal });

export async function refreshBenchmarks() {
  const request = ++latestRequest;
  const { benchmarks } = await get("benchmarks");
  if (request !== latestRequest || JSON.stringify(benchmarks) === JSON.stringify(state.benchmarks)) return;
  state.benchmarks = benchmarks;
  await refreshRuns(); // Which page a run belongs to may have changed too.
  changes.dispatchEvent(new Event("change"));
}
