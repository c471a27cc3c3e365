// What the user has set in one form. Only edits are sent, so the command is as short as one typed by hand.

export class Settings {
  constructor(benchmark, hints) {
    this.benchmark = benchmark;
    this.hints = hints;
    this.key = `headrace.settings.${benchmark.id}`;
    this.#startOver();
    const saved = JSON.parse(sessionStorage.getItem(this.key));
    // The benchmark's file may have changed since.
    const known = (name) => benchmark.axes.some((axis) => axis.name === name);
    const fits =
      saved && Object.keys(saved.axes).every(known) && (!saved.preset || saved.preset in benchmark.presets);
    if (fits) Object.assign(this, saved);
  }

  #startOver() {
    const { axes = {}, preset = null } = this.hints.start ?? {};
    Object.assign(this, { axes: { ...axes }, preset, rounds: null, quick: false });
  }

  #save() {
    const { axes, preset, rounds, quick } = this;
    sessionStorage.setItem(this.key, JSON.stringify({ axes, preset, rounds, quick }));
  }

  reset() {
    this.#startOver();
    this.#save();
  }

  setAxis(name, texts) {
    if (texts) this.axes[name] = texts;
    else delete this.axes[name];
    const { menu, endsPreset } = this.hints.fields[name] ?? {};
    if (texts && endsPreset) this.preset = null;
    if (menu) this.#forgetDerivedFrom(name);
    this.#save();
  }

  /** Picking a layer from its menu fills in its sizes anew. */
  #forgetDerivedFrom(name) {
    for (const axis of this.benchmark.axes) {
      if (String(axis.derived_from) === name) delete this.axes[axis.name];
    }
  }

  setPreset(preset) {
    this.preset = preset;
    for (const name of Object.keys(this.benchmark.presets[preset] ?? {})) this.setAxis(name, null);
    this.#save();
  }

  setEffort(changes) {
    Object.assign(this, changes);
    this.#save();
  }

  request() {
    const { axes, preset, quick } = this;
    const rounds = quick || this.rounds === null ? null : Number(this.rounds);
    return { benchmark: this.benchmark.id, axes: { ...axes }, preset, rounds, quick, one_at_a_time: [] };
  }

  /** The form's own values come first, since each axis is varied around its first value. */
  sweepRequest(values) {
    const request = this.request();
    for (const [name, swept] of Object.entries(this.hints.sweeps)) {
      const own = (this.axes[name] ?? values[name])
        .flatMap((text) => text.split(","))
        .map((text) => text.trim());
      request.axes[name] = [[...new Set([...own, ...swept])].join(",")];
      request.one_at_a_time.push(name);
    }
    return request;
  }
}
