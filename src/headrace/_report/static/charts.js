// Plotly figures that follow the theme and their own width. A figure names its colours as var(--token).

import { prose } from "./cards.js";
import { h } from "./nodes.js";

const PLOTLY_CONFIG = {
  displayModeBar: false,
  displaylogo: false,
  showSendToCloud: false,
  showTips: false,
  typesetMath: false,
};

/** Each chart's element, with its figure as JSON and what it was last drawn for. */
const plots = new Map();
const widths = new ResizeObserver(() => requestAnimationFrame(refreshPlots));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refreshPlots);
new MutationObserver(refreshPlots).observe(document.documentElement, { attributeFilter: ["data-theme"] });

// Plotly draws at a fixed width, and a page is printed before it could follow. So view.css lays views out for
// paper, in light colours, as soon as printing is announced, and the charts are drawn again at once.
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));

function setPrinting(printing) {
  document.documentElement.toggleAttribute("data-printing", printing);
  refreshPlots();
}

export function chartCard(chart) {
  const plot = chart.figure && {
    key: "plot",
    class: "v-plot",
    role: "img",
    "aria-label": `Chart: ${chart.title}`,
    style: { height: `${chart.figure.layout.height}px` },
    draw: (element) => {
      if (!plots.has(element)) widths.observe(element);
      plots.set(element, { ...plots.get(element), figure: JSON.stringify(chart.figure) });
    },
  };
  const legend = chart.legend.map(({ name, color }) => h("li", { style: { "--color": color } }, name));
  return h(
    "figure",
    { key: chart.title, class: `card v-chart v-${chart.width}` },
    h("figcaption", {}, h("h4", {}, chart.title), chart.about && h("p", { class: "muted" }, chart.about)),
    legend.length > 0 && h("ul", { key: "legend", class: "v-legend" }, legend),
    plot ? h("div", plot) : h("div", { key: "lack", class: "v-lack" }, h("p", {}, prose(chart.lack))),
  );
}

/** Draws each chart whose figure, width or theme has changed, and lets go of those that left the page. */
export function refreshPlots() {
  const colors = new Map();
  const color = (token) => colors.get(token) ?? colors.set(token, computedColor(token)).get(token);
  for (const [element, plot] of plots) {
    if (!element.isConnected) {
      if (!plot.drawn) continue; // A view may be built before it is attached.
      plots.delete(element);
      widths.unobserve(element);
      Plotly.purge(element);
      continue;
    }
    const width = element.clientWidth;
    const state = [width, color("var(--text)"), plot.figure].join();
    if (!width || state === plot.drawn) continue;
    plot.drawn = state;
    const { data, layout } = painted(JSON.parse(plot.figure), color, false);
    layout.font.family = layout.hoverlabel.font.family = getComputedStyle(element).fontFamily;
    fitNames(layout, width);
    Plotly.react(element, data, { ...layout, width }, PLOTLY_CONFIG);
  }
}

/** Shortens each row's name, at its middle, until it clears the value at the row's other end. */
function fitNames({ annotations = [], font }, width) {
  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = `12px ${font.family}`;
  const length = (text) => ruler.measureText(text.replace(/&[^;]+;/g, "&")).width;
  for (const name of annotations.filter(({ xanchor }) => xanchor === "left")) {
    const value = annotations.find(({ xanchor, y }) => xanchor === "right" && y === name.y);
    const room = width - length(value?.text ?? "") - 28;
    const letters = name.text.match(/&[^;]+;|./gu) ?? []; // An entity is one letter.
    for (let half = letters.length >> 1; half > 3 && length(name.text) > room; half--) {
      name.text = [...letters.slice(0, half), "…", ...letters.slice(-half)].join("");
    }
  }
}

/** Only under keys that hold colours, so that a name which looks like a token stays as it is. */
function painted(value, color, isColor) {
  if (Array.isArray(value)) return value.map((item) => painted(item, color, isColor));
  if (value && typeof value === "object") {
    const entries = Object.entries(value);
    return Object.fromEntries(entries.map(([key, item]) => [key, painted(item, color, key.includes("color"))]));
  }
  return isColor && String(value).startsWith("var(") ? color(value) : value;
}

function computedColor(token) {
  const probe = document.body.appendChild(document.createElement("span"));
  probe.style.color = token;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}
