// How names, counts and times read.

const OPTION_LABELS = { preset: "Preset", rounds: "Rounds", quick: "Quick run", resume: "Resume" };
// A command in backticks is matched only to be passed over. Within a path or quotes, dashes start no flag.
const FLAG = /`[^`]*`|(?<=^|[\s(])--(\w[\w-]*)/g;

const sentence = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

export const axisLabel = (axis) => axis.field.label ?? sentence(axis.name);

/** Rewrites a message for the benchmark's page: where it names a flag, it names the form's control. */
export function inFormWords(message, benchmark) {
  const labels = new Map(Object.entries(OPTION_LABELS));
  for (const axis of benchmark?.axes ?? []) labels.set(axis.name, axisLabel(axis));
  return message.replace(FLAG, (match, flag) => {
    const label = labels.get(flag?.replaceAll("-", "_"));
    return label ? `“${label}”` : match;
  });
}

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export function duration(seconds) {
  if (seconds < 10) return `${Math.max(1, Math.round(seconds))} s`;
  if (seconds < 57.5) return `${5 * Math.round(seconds / 5)} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 90
    ? `${minutes} min`
    : `${(minutes / 60).toLocaleString("en", { maximumFractionDigits: 1 })} h`;
}

/** In UTC, as the server writes times into views and reports. A time without a zone is shown as it is. */
export function moment(text, withSeconds = false) {
  if (!text) return "Date unknown";
  const zoned = /(Z|[+-]\d\d:\d\d)$/.test(text);
  const stamp = zoned ? new Date(text).toISOString() : text;
  return stamp.slice(0, withSeconds ? 19 : 16).replace("T", " ") + (zoned ? " UTC" : "");
}

export function runTitle(run) {
  if (run.kind === "upload" || !run.benchmarks.length) return run.name;
  const more = run.benchmarks.length - 3;
  return run.benchmarks.slice(0, 3).join(", ") + (more > 0 ? ` and ${more} more` : "");
}
