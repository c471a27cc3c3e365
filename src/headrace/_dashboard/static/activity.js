// The link in the bar at the top that says what the machine is busy with, and whether a job has failed.

import { address, benchmarkAddress } from "./address.js";
import { failureOf, findBenchmark, isActive, state } from "./state.js";

export function showActivity() {
  const [current, ...waiting] = state.jobs.filter(isActive);
  const failed = state.jobs.filter(failureOf);
  const benchmark = current && findBenchmark(current.benchmark);
  const parts = [];
  if (current) {
    const name = benchmark?.title ?? current.benchmark;
    parts.push(current.total ? `${name} ${Math.floor((100 * current.done) / current.total)}%` : name);
  }
  if (waiting.length) parts.push(`${waiting.length} queued`);
  if (failed.length) parts.push(`${failed.length} failed`);

  const link = document.getElementById("activity");
  link.hidden = !parts.length;
  link.href = benchmark ? benchmarkAddress(benchmark.id) : address("history");
  link.textContent = parts.join(" · ");
  link.toggleAttribute("data-failed", failed.length > 0);
}
