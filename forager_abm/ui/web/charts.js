// Charts are drawn by the ECharts that comes with Solara, so they work offline.

/** @import { Chart, Series } from "./messages.js" */
/** @typedef {HTMLElement & {plot?: any, wanted?: Chart, shown?: Chart, em?: number}} Figure */

import { element, reconcile, setText } from "./dom.js";
import { showLegend } from "./readouts.js";

const [SOFT, FAINT, GREY] = ["#4a5568", "#edf0f5", "#b9c2d0"];

export class Charts {
  /** @type {any} */
  echarts = null;

  /** @param {HTMLElement} parent */
  constructor(parent) {
    this.parent = parent;
  }

  /** @returns {Figure[]} */
  get figures() {
    return [...this.parent.querySelectorAll("figure")];
  }

  /** @param {Chart[]} charts */
  show(charts) {
    for (const spare of this.figures.slice(charts.length)) spare.plot?.dispose();
    reconcile(this.parent, charts, (_, index) => String(index), makeFigure, describe);
  }

  /** Says whether it drew. It draws one chart, so that two need not share a frame of the screen. */
  draw() {
    const figure = this.echarts && this.figures.find(({ wanted }) => wanted);
    if (!figure) return false;
    if (!figure.plot) {
      figure.plot = this.echarts.init(figure.lastChild);
      new ResizeObserver(() => refit(figure)).observe(figure.lastChild);
    }
    Object.assign(figure, { shown: figure.wanted, wanted: undefined });
    paint(figure);
    return true;
  }
}

/** @param {Figure} figure */
function emOf(figure) {
  return Number.parseFloat(getComputedStyle(figure).fontSize);
}

/** @param {Figure} figure */
function paint(figure) {
  figure.em = emOf(figure);
  if (figure.shown) figure.plot.setOption(options(figure.shown, figure.em), { notMerge: true });
}

/** The page's text grows with the window, and so must the chart's. @param {Figure} figure */
function refit(figure) {
  if (figure.plot.isDisposed()) return;
  figure.plot.resize();
  if (figure.em !== emOf(figure)) paint(figure);
}

function makeFigure() {
  const legend = element("span", { className: "fg-legend" });
  const caption = element("figcaption", {}, element("b"), legend, element("small"));
  return element("figure", {}, caption, element("div"));
}

/** @param {Figure} figure @param {Chart} chart */
function describe(figure, chart) {
  const [title, legend, note] = figure.children[0].children;
  const named = chart.series.filter(({ name }) => name);
  setText(title, chart.title);
  setText(note, chart.note ?? "");
  showLegend(
    legend,
    named.map(({ name, colour, kind }) => ({ name, colours: [colour], glyph: GLYPHS[kind] })),
  );
  figure.style.flexGrow = String(chart.height ?? 1);
  figure.wanted = chart;
}

const GLYPHS = { line: "━", thin: "─", dashed: "╍", band: undefined, bars: undefined };

/** @param {Chart} chart @param {number} em */
function options({ series, categories, x_name, x_end, y_range = [null, null] }, em) {
  const text = { fontFamily: "system-ui, sans-serif", fontSize: 0.88 * em, color: SOFT };
  const axis = { axisLabel: { ...text, hideOverlap: true }, nameTextStyle: text };
  const numbers = { ...axis, type: "value", splitLine: { lineStyle: { color: FAINT } } };
  const [min, max] = y_range;
  const values = { ...numbers, min, max, splitNumber: min === null || max === null ? 4 : 2 };
  const names = { ...axis, type: "category", data: categories, axisTick: { show: false } };
  const along = { ...numbers, min: 0, max: x_end, name: x_name, axisLine: { onZero: false } };
  const whole = { minInterval: 1 }; // there is no episode 1.5
  const bottom = (x_name ? 2.9 : 1.6) * em;
  const left = Math.max(3.6, 0.6 * longestLabel(series)) * em;
  return {
    animation: false,
    grid: categories
      ? { left: 0.5 * em, right: 3.6 * em, top: 0, bottom: 0.2 * em, containLabel: true }
      : { left, right: 1.5 * em, top: 0.6 * em, bottom },
    xAxis: categories ? values : { ...along, ...whole, nameLocation: "middle", nameGap: 1.6 * em },
    yAxis: categories ? names : { ...values, scale: true },
    series: series.flatMap((one) => (one.kind === "bars" ? bars(one, text) : curve(one, em))),
  };
}

/** In letters, with a sign. The last tick lies somewhat beyond the data. @param {Series[]} series */
function longestLabel(series) {
  const values = series.flatMap(({ y, low = [], high = [] }) => [...y, ...low, ...high]);
  const largest = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  return Math.round(-1.5 * largest).toLocaleString("en").length;
}

/** @param {Series} series @param {number} em @returns {object[]} */
function curve({ kind, name, colour, x, y, low = [], high = [] }, em) {
  /** @param {number[]} values */
  const pairs = (values) => values.map((value, index) => [x[index], value]);
  const lineStyle = {
    width: em / (kind === "thin" ? 12 : 7),
    type: kind === "dashed" ? "dashed" : "solid",
  };
  const look = { color: colour, lineStyle, showSymbol: y.length === 1, silent: true };
  const line = { ...look, type: "line", name, data: pairs(y), sampling: "lttb" };
  if (kind !== "band") return [line];
  const outline = [...pairs(low), ...pairs(high).reverse()];
  /** @param {unknown} _ @param {any} api */
  const renderItem = (_, api) => ({
    type: "polygon",
    shape: { points: outline.map(api.coord) },
    style: { fill: colour, opacity: 0.18 },
  });
  const extent = [[x[0], Math.min(...low), Math.max(...high)]];
  const encode = { x: 0, y: [1, 2] };
  return [line, { type: "custom", data: extent, encode, renderItem, clip: true, silent: true }];
}

/** @param {Series} series @param {object} text @returns {object[]} */
function bars({ y, colour, low = [], high = [] }, text) {
  const data = y.map((value, row) => ({
    value,
    itemStyle: { color: row === y.length - 1 ? colour : GREY },
  }));
  /** @param {{dataIndex: number}} item @param {any} api */
  const renderItem = ({ dataIndex: row }, api) => {
    const ends = [low[row], high[row]].map((end) => api.coord([end, row]));
    const [x, middle] = api.coord([Math.max(high[row], 0), row]);
    const figure = { ...text, text: y[row].toFixed(3), fill: SOFT, verticalAlign: "middle" };
    const whisker = { type: "polyline", shape: { points: ends }, style: { stroke: "black" } };
    const label = { type: "text", x: x + 6, y: middle, style: figure };
    return { type: "group", children: [whisker, label] };
  };
  const whiskers = { type: "custom", renderItem, data: high.map((end, row) => [end, row]), z: 3 };
  return [
    { type: "bar", data, silent: true },
    { ...whiskers, silent: true },
  ];
}
