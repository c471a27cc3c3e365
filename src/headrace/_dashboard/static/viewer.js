// A view from the server, drawn by the renderer that `headrace report` shares.

import { renderView } from "/view/view.js";
import { address, amendAddress } from "./address.js";
import { get } from "./api.js";
import { fill, h } from "./element.js";
import { notice } from "./notices.js";
import { holdJobs } from "./state.js";

// Plotly is the last deferred script, so that the server reads the runs while the browser compiles it.
const plotlyLoaded = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));

/**
 * `parameters` say what to show, and are read at each refresh.
 * `query` is the user's choice within the view, as a query string. It is kept in the address.
 * `runId` gives the run that the view's rows belong to, from which a row's history starts.
 * Where rows belong to several runs, `linkOf` gives a row's `run` and `case` instead.
 */
export function viewer({ path, parameters = {}, query = "", signal, runId, linkOf }) {
  const drawing = h("div");
  const problem = h("div");
  const node = h("div.viewer", null, problem, drawing);
  let loading = false;
  let stale = false;

  const handlers = {
    onQuery(chosen) {
      query = String(new URLSearchParams(chosen));
      amendAddress({ view: query });
      refresh();
    },
    onFollow(followed) {
      location.hash = address("case", linkOf?.(followed) ?? { run: runId(), case: followed });
    },
  };

  async function draw() {
    try {
      const view = await get(path, [...Object.entries(parameters), ...new URLSearchParams(query)], signal);
      await plotlyLoaded;
      if (signal.aborted) return;
      fill(problem);
      drawing.hidden = false;
      await renderView(drawing, view, handlers);
    } catch (error) {
      if (signal.aborted) return;
      if (error.status === undefined) reportError(error);
      drawing.hidden = true;
      fill(problem, notice(error.message));
    }
  }

  /** One request at a time, and none for a tab that nobody sees: drawing takes time from a trial. */
  async function refresh() {
    stale = true;
    if (loading) return;
    loading = true;
    while (stale && !document.hidden && !signal.aborted) {
      stale = false;
      await holdJobs(draw());
    }
    loading = false;
    node.ariaBusy = null;
  }

  document.addEventListener("visibilitychange", () => stale && refresh(), { signal });
  node.ariaBusy = "true";
  refresh();
  return { node, refresh, reset: () => handlers.onQuery({}) };
}
