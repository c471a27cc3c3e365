// Controls that take typed values. `onEdit` gets the texts of flags, or null for the default.

import { h } from "../element.js";
import { flagTexts, legible, singleValues, typedText, withoutThousands } from "./lists.js";

/** What an empty box stands for. */
function placeholderOf(axis) {
  if (!axis.texts.length && !axis.derived_from) return "required";
  return axis.if_none || (String(axis.texts) === "none" ? "optional" : "default");
}

export function textControl(axis, onEdit) {
  const plain = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  const input = axis.verbatim ? h("textarea", { rows: 1, ...plain }) : h("input", { type: "text", ...plain });
  let inherited = "";

  input.addEventListener("input", () => {
    const texts = flagTexts(axis, input.value);
    onEdit(texts.length ? texts : null);
  });
  input.addEventListener("blur", () => (input.value ||= inherited));

  function show(texts, edited) {
    const isUnset = !edited && String(texts) === "none";
    const shown = edited ? texts : texts.map((each) => legible(axis, each));
    const text = isUnset ? "" : typedText(axis, shown);
    inherited = edited ? "" : text;
    input.placeholder = inherited || placeholderOf(axis);
    // What is being typed, or has just been cleared, stays as it is.
    const typing = document.activeElement === input && (edited || !input.value);
    if (!typing && input.value !== text) input.value = text;
  }

  return { node: input, input, show };
}

/** A slider over the field's options, beside a box that takes any number between its ends, or a list of them. */
export function sliderControl(axis, label, onEdit) {
  const stops = axis.field.options.map(Number);
  const [least, most] = [stops[0], stops.at(-1)];
  const box = textControl(axis, onEdit);
  const slider = h("input", {
    type: "range",
    min: 0,
    max: stops.length - 1,
    "aria-label": `${label} slider`,
  });
  const numbersIn = (texts) => singleValues(axis, texts).map(Number.parseFloat);

  slider.addEventListener("input", () => {
    box.input.value = stops[slider.value];
    onEdit([box.input.value]);
  });

  function show(texts, edited) {
    box.show(texts, edited);
    const [first] = numbersIn(texts);
    if (!Number.isFinite(first)) return;
    const stop = stops.findLastIndex((each) => each <= first);
    slider.value = Math.max(0, stop);
    slider.ariaValueText = String(first);
    slider.style.setProperty("--filled", `${(100 * slider.value) / slider.max}%`);
  }

  function validate(texts) {
    if (texts.some((text) => /\d,0\d\d/.test(withoutThousands(text)))) return null; // The server names the cause.
    const isOutside = numbersIn(texts).some((number) => number < least || number > most);
    return isOutside && `Choose from ${least} to ${most}.`;
  }

  return { node: h("div.slider", null, slider, box.node), input: box.input, show, validate };
}

export function roundsControl(onEdit) {
  const control = textControl({ types: ["int"], texts: [], derived_from: [] }, onEdit);
  control.input.inputMode = "numeric";
  const validate = ([text]) => !/^[1-9]\d*$/.test(withoutThousands(text)) && "Give a whole number, at least 1.";
  return { ...control, validate };
}
