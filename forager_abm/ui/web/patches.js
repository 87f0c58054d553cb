// The patch page: its timeline, reward rates and training.

const TRAINING_LOOK_MS = 400;

class PatchView {
  speeds = { steps: [1, 3, 10, 30, 60, 200, Infinity], first: 10, test: 10 };
  keys = { 1: 0, 2: 1, 3: 2, " ": 3 };

  constructor(page, line, history) {
    Object.assign(this, { page, line, history, steps: [], lag: 0, stepMs: 100, curve: null });
    this.charts = [
      new Chart(page.is("rate-chart"), () => this.scene && this.rateChart()),
      new Chart(page.is("reward-chart"), () => this.scene && (this.curve ? this.trainingChart() : this.rewardChart())),
    ];
    page.overlay("beliefs").addEventListener("change", ({ target }) => (page.overlay("truth").checked ||= target.checked));
    page.on("train", () => this.train());
    page.on("cancel", () => line.ask("cancel"));
  }

  take(reply, buffers, isNewRun) {
    if (isNewRun || reply.skipped) this.steps = [];
    if (reply.scene) this.scene = reply.scene;
    if (reply.rate !== this.rate) this.charts[0].refresh();
    this.rate = reply.rate;
    if (this.curve && !this.training && this.page.tab !== "train") {
      this.curve = null;
      this.charts[1].refresh();
    }
  }

  showFrame(frame) {
    if (!frame.cues) return;
    const now = performance.now();
    this.stepMs = Math.min(now - (this.steppedAt ?? 0), 250);
    this.steps = [...this.steps.slice(-TIMELINE_STEPS), frame];
    Object.assign(this, { lag: Math.min(this.lag + 1, 1.5), steppedAt: now });
  }

  draw(ms, stale) {
    if (!stale && !this.lag) return;
    this.lag = Math.max(0, this.lag - ms / (1.3 * this.stepMs + 1));
    const [truth, beliefs] = ["truth", "beliefs"].map((name) => this.page.overlay(name).checked);
    const wanted = { truth, decoded: beliefs, bayes: beliefs };
    const shown = Object.keys(wanted).filter((name) => wanted[name] && this.steps.at(-1)?.[name]);
    Object.keys(wanted).forEach((name) => (this.page.is(`${name}-key`).hidden = !shown.includes(name)));
    const upcoming = this.steps.at(-1)?.upcoming; // a visitor needs the cues before choosing
    drawPatches(this.page.is("board"), upcoming ? [...this.steps, upcoming] : this.steps, shown, this.lag);
  }

  async train() {
    const { page, line } = this;
    const setTraining = (training, text) => {
      this.training = page.button("train").disabled = training;
      page.button("cancel").disabled = !training;
      setText(page.is("training"), text);
      this.charts[1].refresh();
    };
    this.curve = [];
    setTraining(true, "Starting…");
    for (let anew = true; ; anew = false) {
      const { training, stop, trained } = await line.ask("train", { anew });
      this.curve = training ?? this.curve;
      if (trained) page.button("play").click();
      if (stop) return setTraining(false, trained ? "Trained. Your agent is foraging now." : "Training stopped.");
      if (this.curve.length) setTraining(true, `Training: ${this.curve.at(-1)[0].toFixed(1)} million steps so far.`);
      await pause(TRAINING_LOOK_MS);
    }
  }

  rateChart() {
    const { baselines, label } = this.scene;
    const bars = [...Object.entries(baselines), [`▶ ${label}`, this.rate]];
    const data = bars.map(([, value], index) => ({ value, itemStyle: { color: index < 3 ? PATCH_COLOURS.cue : PATCH_COLOURS.decoded } }));
    const figures = { show: true, position: "right", ...CHART_TEXT, fontSize: 17, color: INK, formatter: ({ value }) => value?.toFixed(3) };
    const names = { type: "category", data: bars.map(([name]) => name), axisTick: { show: false }, axisLabel: { ...CHART_TEXT, fontSize: 16 } };
    const options = chartOptions("Reward per step", { max: 0.6 }, names, [{ type: "bar", data, label: figures, silent: true }]);
    return { ...options, grid: { ...options.grid, left: 112 } };
  }

  rewardChart() {
    const { episodes, length } = this.scene;
    const series = [curve("agent", this.history.map((reward) => reward / length), PATCH_COLOURS.decoded)];
    return chartOptions("Reward per step in each episode", { min: 0, max: episodes, name: "Episode" }, { min: 0, max: 0.6 }, series);
  }

  trainingChart() {
    const series = [{ ...curve("agent", [], PATCH_COLOURS.decoded), data: this.curve }];
    return chartOptions("Training, over all noise from 0 to 1", { min: 0, max: 3, name: "Steps (millions)" }, { min: 0, max: 0.6 }, series);
  }
}
