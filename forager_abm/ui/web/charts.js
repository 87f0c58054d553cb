// Charts are drawn by the ECharts that comes with Solara, so they work offline.

const CHART_TEXT = { fontFamily: FONT, fontSize: 14, color: "#4a5568" };

class Chart {
  // `describe` gives the chart's options. It is called at most once for each `refresh`.
  constructor(element, describe) {
    Object.assign(this, { element, describe, stale: true });
    if (!element) return;
    const source = new URL(`${window.solara.cdn}/echarts@5.4.0/dist/echarts.esm.min.js`, document.baseURI);
    import(source.href).then((echarts) => {
      if (this.closed) return;
      this.chart = echarts.init(element);
      this.observer = new ResizeObserver(() => this.chart.resize());
      this.observer.observe(element);
    });
  }

  refresh() {
    this.stale = true;
  }

  // Says whether it drew, so that two charts need not share one frame of the screen.
  draw() {
    if (!this.chart || !this.stale) return false;
    this.stale = false;
    const options = this.describe();
    if (options) this.chart.setOption(options, { replaceMerge: "series" });
    return true;
  }

  close() {
    this.closed = true;
    this.observer?.disconnect();
    this.chart?.dispose();
  }
}

function chartOptions(title, xAxis, yAxis, series, legend = []) {
  const axis = { type: "value", axisLabel: CHART_TEXT, nameTextStyle: CHART_TEXT, splitLine: { lineStyle: { color: "#edf0f5" } } };
  const crowded = legend.length > 2;
  return {
    animation: false,
    title: { text: title, textStyle: { ...CHART_TEXT, fontSize: 16, color: INK } },
    legend: { data: legend, left: crowded ? 0 : 165, top: crowded ? 22 : 3, itemGap: 4, itemWidth: 16, itemHeight: 4, icon: "rect", textStyle: CHART_TEXT },
    grid: { left: 58, right: 24, top: crowded ? 34 + 18 * Math.ceil(legend.length / 2) : 38, bottom: xAxis.name ? 44 : 24 },
    xAxis: { ...axis, axisLine: { onZero: false }, nameLocation: "middle", nameGap: 26, ...xAxis },
    yAxis: { ...axis, splitNumber: 4, ...yAxis },
    series,
  };
}

// A line over episodes 1, 2, 3 and so on.
function curve(name, values, colour, more = {}) {
  const data = values.map((value, index) => [index + 1, value]);
  const showSymbol = values.length === 1;
  return { type: "line", name, data, color: colour, showSymbol, silent: true, sampling: "lttb", lineStyle: { width: 1.5 }, ...more };
}

function ribbon(low, high, colour) {
  const data = [...curve("", low).data, ...curve("", high).data.reverse()];
  const outline = (api) => ({ type: "polygon", shape: { points: data.map(api.coord) }, style: { fill: colour, opacity: 0.15 } });
  const renderItem = ({ dataIndex }, api) => (dataIndex ? null : outline(api));
  return { type: "custom", name: "band", data, renderItem, clip: true, silent: true, progressive: 0 };
}

// Where to cut an axis off, so that a few terrible episodes do not flatten all the others.
function floorOf(values) {
  const sorted = Float64Array.from(values).sort();
  const [least, usual, most] = [sorted[0], sorted[Math.floor(sorted.length * 0.03)], sorted.at(-1)];
  const unit = 10 ** Math.floor(Math.log10(most - usual));
  return most > usual && most - least > 3 * (most - usual) ? Math.floor(usual / unit) * unit : null;
}

function level(name, value, until, colour) {
  const data = [0, until].map((x) => [x, value]);
  return { ...curve(name, [], colour), data, lineStyle: { type: "dashed", width: 2 } };
}
