// Lists of values, as they are typed into a field and as they are written in flags.

const THOUSANDS = /(?<![\d.]|\d,)[1-9]\d{0,2}(?:,0\d\d)+(?![\d.]|,\d)/g;
const MAYBE_THOUSANDS = /(?<![\d.]|\d,)[1-9]\d{0,2}(?:,[1-9]\d\d)+(?![\d.]|,\d)/;
const JSON_VALUE = /(?:"(?:\\.|[^"\\])*"?|[^;"])+/g;

const takesJson = (axis) => axis.types.includes("dict") || axis.types.includes("list");

/** Whether its values may hold any character, so that no character in them can be an operator. */
const takesAnyText = (axis) => takesJson(axis) || axis.types.includes("Path") || axis.types.includes("str");

/** Returns 1000 for 1,000, which can be no list since no value starts with a zero. */
export const withoutThousands = (text) => text.replace(THOUSANDS, (number) => number.replaceAll(",", ""));

/**
 * Splits what was typed into the texts of flags. Commas are left to the server. Where they belong to the
 * values, semicolons set those apart: between paths only with a space after them. A verbatim axis has a
 * value on each line.
 */
export function flagTexts(axis, typed) {
  let texts = [typed];
  if (axis.verbatim) return typed.split("\n").filter((line) => line.trim());
  if (takesJson(axis)) texts = typed.match(JSON_VALUE) ?? [];
  else if (axis.keeps_commas) {
    const separator = takesAnyText(axis) ? /(?<!\\);(?:\s|$)/ : ";";
    texts = typed.split(separator).map((text) => text.replaceAll("\\; ", "; "));
  }
  return texts.map((text) => text.trim()).filter(Boolean);
}

/** The inverse of `flagTexts`. */
export function typedText(axis, texts) {
  if (axis.verbatim) return texts.join("\n");
  if (!axis.keeps_commas) return texts.join(", ");
  return texts.map((text) => (takesJson(axis) ? text : text.replaceAll("; ", "\\; "))).join("; ");
}

/** Writes a tuple of whole numbers as 3x3, which cannot be taken for a list. */
export function legible(axis, text) {
  const isSize = axis.keeps_commas && !takesAnyText(axis) && /^[\d,]+$/.test(text);
  return isSize ? text.replaceAll(",", "x") : text;
}

/** Returns one text for each value in the texts of flags. */
export function singleValues(axis, texts) {
  if (axis.keeps_commas) return texts.map((text) => legible(axis, text));
  const lists = axis.types.includes("int") ? texts.map(withoutThousands) : texts;
  return lists.flatMap((text) => text.split(/(?<!\\),/)).map((text) => text.trim());
}

/**
 * Compares an edited list with the `merged` values that the field showed, each of which belongs to some cases.
 * Returns [old, new] for each value that was changed, with "" for one that was removed, or null for a new list.
 */
export function replacements(axis, merged, texts) {
  if (takesAnyText(axis)) return null;
  const [before, after] = [singleValues(axis, merged), singleValues(axis, texts).filter(Boolean)];
  if (after.length === before.length) {
    const changed = before.map((old, index) => [old, after[index]]).filter(([old, now]) => old !== now);
    return changed.length < before.length ? changed : null;
  }
  const onlyRemoves = after.length > 1 && after.every((value) => before.includes(value));
  return onlyRemoves ? before.filter((old) => !after.includes(old)).map((old) => [old, ""]) : null;
}

/** Says how an edit is read, where it could be read in two ways. */
export function readingOf(axis, merged, texts) {
  const changes = merged && replacements(axis, merged, texts);
  if (changes) {
    const effect = (now) => (now ? `get ${now}` : "are left out");
    return changes.map(([old, now]) => `The cases with ${old} ${effect(now)}.`).join(" ");
  }
  if (merged && singleValues(axis, texts).length > 1) return "Each of these runs with all the other settings.";
  if (axis.keeps_commas || takesAnyText(axis)) return "";
  const number = texts.join(" ").match(MAYBE_THOUSANDS)?.[0];
  if (!number) return "";
  const parts = number.split(",");
  return `Commas make a list: ${parts.join(" and ")}. For one number, write ${parts.join("")}.`;
}
