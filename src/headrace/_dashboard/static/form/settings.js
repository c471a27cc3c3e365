// What the user has set in one form. Only edits are sent, so the command is as short as one typed by hand.

import { readingOf, replacements, singleValues, withoutThousands } from "./lists.js";

export class Settings {
  /** The texts of each edited axis. */
  axes;
  /** For an edited axis whose values differed from case to case, those values. */
  merged;
  /** What each axis came to when it was last planned without an edit. */
  inherited;
  #mergedInPlan = [];
  #axisNamed;

  constructor(benchmark) {
    this.benchmark = benchmark;
    this.key = `headrace.settings.${benchmark.file}::${benchmark.name}`;
    this.#axisNamed = new Map(benchmark.axes.map((axis) => [axis.name, axis]));
    this.inherited = Object.fromEntries(benchmark.axes.map((axis) => [axis.name, axis.texts]));
    this.#startOver();
    Object.assign(this, JSON.parse(sessionStorage.getItem(this.key)));
    // The benchmark's file may have changed since the settings were saved.
    for (const name of Object.keys(this.axes)) if (!this.#axisNamed.has(name)) this.#forget(name);
    if (!Object.hasOwn(benchmark.presets, this.preset)) this.preset = null;
  }

  #startOver() {
    const { axes, preset } = this.benchmark.start;
    Object.assign(this, { axes: { ...axes }, merged: {}, preset, rounds: null, quick: false });
    this.#mergedInPlan = [];
  }

  #save() {
    const { axes, merged, preset, rounds, quick } = this;
    sessionStorage.setItem(this.key, JSON.stringify({ axes, merged, preset, rounds, quick }));
  }

  #forget(name) {
    delete this.axes[name];
    delete this.merged[name];
  }

  reset() {
    this.#startOver();
    this.#save();
  }

  /** Takes from a plan what the axes that are not edited come to. */
  inherit(plan) {
    for (const [name, texts] of Object.entries(plan.values)) {
      if (!(name in this.axes)) this.inherited[name] = texts;
    }
    this.#mergedInPlan = plan.merged;
  }

  /** With null, the axis goes back to what it inherits. */
  setAxis(name, texts) {
    const { field } = this.#axisNamed.get(name);
    const isTyped = !field.options.length || field.control === "slider";
    if (isTyped && !(name in this.axes) && this.#mergedInPlan.includes(name)) {
      this.merged[name] = this.inherited[name];
    }
    if (texts) this.axes[name] = texts;
    else this.#forget(name);
    if (texts && field.clears_preset) this.preset = null;
    if (field.control === "menu") this.#forgetDerivedFrom(name);
    this.#save();
  }

  /** Picking from a menu fills in anew the fields whose defaults follow from it. */
  #forgetDerivedFrom(name) {
    for (const axis of this.benchmark.axes) {
      if (String(axis.derived_from) === name) this.#forget(axis.name);
    }
    this.#mergedInPlan = [];
  }

  /** A preset takes the place of the edits of its axes, and of those that changed another's values. */
  setPreset(preset) {
    this.preset = preset;
    for (const name of Object.keys({ ...this.benchmark.presets[preset], ...this.merged })) {
      if (this.#axisNamed.has(name)) this.setAxis(name, null);
    }
    this.#mergedInPlan = [];
    this.#save();
  }

  /** Sets `rounds` or `quick`. */
  setEffort(changes) {
    Object.assign(this, changes);
    this.#save();
  }

  /** Says how the axis's edit is read, where that is not plain. */
  readingOf(axis) {
    return axis.name in this.axes ? readingOf(axis, this.merged[axis.name], this.axes[axis.name]) : "";
  }

  /** The body of a request to plan or start the run. */
  request() {
    const axes = {};
    for (const [name, texts] of Object.entries(this.axes)) {
      const changes = this.merged[name] && replacements(this.#axisNamed.get(name), this.merged[name], texts);
      axes[name] = changes ? changes.map(([old, now]) => `${old}=${now}`) : texts;
    }
    const { benchmark, preset, quick } = this;
    const rounds = this.rounds && Number(withoutThousands(this.rounds));
    return { benchmark: benchmark.id, axes, preset, rounds, quick };
  }

  /** The same for the sweeps. The form's own values come first, since each axis varies around its first. */
  sweepRequest() {
    const request = this.request();
    const { sweeps } = this.benchmark;
    for (const [name, swept] of Object.entries(sweeps)) {
      const own = singleValues(this.#axisNamed.get(name), this.axes[name] ?? this.inherited[name]);
      request.axes[name] = [...new Set([...own, ...swept])];
    }
    return { ...request, one_at_a_time: Object.keys(sweeps) };
  }
}
