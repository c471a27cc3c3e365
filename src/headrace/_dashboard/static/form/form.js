// A benchmark's form: it plans as the user edits, and queues the job.

import { post } from "../api.js";
import { refreshBenchmarks } from "../catalogue.js";
import { button, fill, h } from "../element.js";
import { announce } from "../notices.js";
import { startJob } from "../state.js";
import { axisLabel, inFormWords } from "../wording.js";
import { estimate, expectedTime } from "./estimate.js";
import { Fields } from "./fields.js";
import { Settings } from "./settings.js";

// Each plan starts a process on the server, so it waits for a pause in the typing.
const PAUSE_MS = 300;

/** `signal` aborts when the form leaves the page, also because its benchmark's file was edited. */
export function benchmarkForm(benchmark, signal, onQueued) {
  const settings = new Settings(benchmark);
  const fields = new Fields(benchmark, settings, () => replan(PAUSE_MS));
  const expected = estimate(benchmark);
  const quick = h("input", { type: "checkbox", onchange: toggleQuick });
  const runButton = h("button.primary", { type: "submit" }, "Run");
  const sweeps = sweepButton(benchmark, () => run(settings.sweepRequest()));
  let planning = new AbortController();
  let timer;
  let isRefused = false;

  function toggleQuick() {
    settings.setEffort({ quick: quick.checked });
    replan(0);
  }

  function reset() {
    settings.reset();
    replan(0);
  }

  function stopPlanning() {
    clearTimeout(timer);
    planning.abort();
    planning = new AbortController();
  }

  function refuse(errors) {
    isRefused = true;
    expected.refuse(fields.showErrors(errors));
  }

  function replan(delay) {
    stopPlanning();
    fields.show();
    fields.showErrors({});
    quick.checked = settings.quick;
    isRefused = runButton.disabled = false;
    sweeps?.show(null);
    const errors = fields.validate();
    if (errors) return refuse(errors);
    expected.pending();
    timer = setTimeout(plan, delay, planning.signal);
  }

  async function plan(current) {
    try {
      // Either way the file may have been edited, and this form is then replaced.
      const planned = await post("plan", settings.request(), current).finally(refreshBenchmarks);
      if (current.aborted) return;
      settings.inherit(planned);
      fields.show();
      expected.show(planned);
      isRefused = runButton.disabled = !planned.trials;
    } catch (error) {
      if (!current.aborted) refuse(error.errors ?? { "": error.message });
      return;
    }
    try {
      sweeps?.show(await post("plan", settings.sweepRequest(), current));
    } catch (error) {
      if (!current.aborted) sweeps.refuse(inFormWords(error.message, benchmark));
    }
  }

  async function run(request) {
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    const unedited = planning.signal;
    const errors = fields.validate() ?? (await enqueue(request));
    form.ariaBusy = null;
    if (unedited.aborted) return; // The answer is about earlier settings.
    if (errors) {
      stopPlanning();
      refuse(errors);
      fields.focusFirstOf(errors);
    } else if (isRefused) replan(0);
  }

  /** Returns what is wrong with the settings, if anything. A full queue is no fault of theirs. */
  async function enqueue(request) {
    try {
      await startJob(request).finally(refreshBenchmarks);
      if (!signal.aborted) onQueued();
    } catch (error) {
      if (error.status === 422) return error.errors;
      announce(error);
    }
  }

  function submit(event) {
    event.preventDefault();
    run(settings.request());
  }

  const quickHelp = "Short windows and, unless you set Rounds, one round without intervals";
  const quickLabel = h("label.switch", { title: quickHelp }, quick, "Quick run");
  const buttons = h("div.launch-buttons", null, runButton, sweeps?.node);
  const form = h(
    "form.settings.card",
    { onsubmit: submit, novalidate: true, "aria-label": "Settings" },
    fields.inSight,
    h("div.more", null, fields.folded, button(".quiet.small", "Reset", reset)),
    expected.details,
    h("div.launch", null, expected.summary, quickLabel, buttons),
  );
  signal.addEventListener("abort", stopPlanning);
  // The cause may have been removed in another window, as by filling a folder or installing a library.
  addEventListener("focus", () => isRefused && replan(0), { signal });
  replan(0);
  return form;
}

/** The second button, with the time of its plan. Null for a benchmark that declares no sweeps. */
function sweepButton({ axes, sweeps }, onClick) {
  const swept = axes.filter((axis) => axis.name in sweeps);
  if (!swept.length) return null;
  const description = swept.map((axis) => `${axisLabel(axis)}: ${sweeps[axis.name].join(", ")}`).join("\n");
  const time = h("span");
  const node = button(".sweep", [h("strong", null, "Run sweeps"), " ", time], onClick);

  function show(plan) {
    node.title = description;
    node.disabled = plan?.trials === 0;
    fill(time, plan?.trials > 0 && expectedTime(plan));
  }

  function refuse(message) {
    node.title = message;
    node.disabled = true;
    fill(time, "not with these settings");
  }

  return { node, show, refuse };
}
