// Controls that offer choices. `onEdit` gets the texts of flags, or null for the default.

import { button, h, uniqueId } from "../element.js";

const MANY_CHIPS = 8;

const chip = (input, text) => h("label.chip", null, input, h("span", null, text));

/** Check boxes for any number of the field's options. `missing` maps those that cannot run to the remedy. */
export function chipsControl(axis, missing, onEdit) {
  const takesNone = axis.types.includes("NoneType");
  const values = axis.field.options.filter((value) => !(takesNone && value === "none"));
  const checkbox = (value) => h("input", { type: "checkbox", value, onchange: report });
  const boxes = values.map(checkbox);
  const chips = boxes.map((box) => chip(box, box.value.replaceAll("\\,", ",")));

  // Alone, None is an empty choice. It gets a box once it is swept beside other values.
  const none = checkbox("none");
  const noneChip = chip(none, axis.if_none || "none");
  noneChip.hidden = true;

  function report() {
    const offered = noneChip.hidden ? boxes : [none, ...boxes];
    const texts = offered.filter((box) => box.checked).map((box) => box.value);
    onEdit(takesNone && noneChip.hidden && !texts.length ? null : texts);
  }

  const toggleAll = button(".quiet.small", "", () => {
    const wanted = !boxes.some((box) => box.checked);
    for (const box of boxes) box.checked = wanted && !missing.get(box.value);
    report();
  });
  toggleAll.hidden = takesNone || boxes.length < MANY_CHIPS;

  const remedies = [...Map.groupBy(boxes, (box) => missing.get(box.value))]
    .filter(([remedy]) => remedy)
    .map(([remedy, absent]) => remedyLine(remedy, absent));

  function show(texts, edited) {
    const sweepsNone = (list) => list.length > 1 && list.includes("none");
    if (takesNone && (sweepsNone(texts) || sweepsNone(axis.texts) || (edited && texts.includes("none")))) {
      noneChip.hidden = false;
    }
    for (const box of [none, ...boxes]) box.checked = texts.includes(box.value);
    toggleAll.textContent = boxes.some((box) => box.checked) ? "Clear" : "Select all";
    for (const remedy of remedies) remedy.update();
  }

  return {
    node: [h("div.chips", null, takesNone && noneChip, chips, toggleAll), remedies.map(({ node }) => node)],
    show,
    validate: (texts) => !texts.length && "Choose at least one.",
  };
}

/** Says why the `absent` boxes cannot run: always if a command would install them, else once one is checked. */
function remedyLine(remedy, absent) {
  const names = h("strong", null, absent.map((box) => box.value).join(", "));
  const parts = remedy.split("`").map((part, index) => (index % 2 ? h("code", null, part) : part));
  const node = h("p.field-help", { id: uniqueId() }, names, ": ", parts);
  for (const box of absent) {
    box.setAttribute("aria-describedby", node.id);
    box.parentElement.classList.add("missing");
    box.title = remedy;
  }
  const isInstallable = remedy.includes("`");
  return { node, update: () => (node.hidden = !isInstallable && !absent.some((box) => box.checked)) };
}

/** Radio buttons in a row. */
export function segmentsControl(values, onEdit) {
  const name = uniqueId();
  const radios = values.map((value) =>
    h("input", { type: "radio", name, value, onchange: () => onEdit([value]) }),
  );
  return {
    node: h(
      "div.segments",
      null,
      radios.map((radio) => chip(radio, radio.value)),
    ),
    show: (texts) => radios.forEach((radio) => (radio.checked = radio.value === texts[0])),
  };
}

/** A drop-down list of one choice, or one of the axis's groups. Names such as a/b are listed under their first part. */
export function menuControl(values, groups, defaultLabel, onEdit) {
  const option = (value) => h("option", { value }, value);
  const families = Map.groupBy(values, (value) => (value.includes("/") ? value.split("/")[0] : ""));
  const input = h(
    "select",
    { onchange: () => onEdit(input.value ? [input.value] : null) },
    h("option", { value: "" }, defaultLabel),
    [...families].map(([label, members]) =>
      label ? h("optgroup", { label }, members.map(option)) : members.map(option),
    ),
    groups.length > 0 && h("optgroup", { label: "Several at once" }, groups.map(option)),
  );
  return { node: input, input, show: (texts, edited) => (input.value = edited ? texts[0] : "") };
}
