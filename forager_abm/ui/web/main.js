// Joins the parts: the line to the server, the transport, and one world's view. None holds a rule.

const NOTICE_MS = 7000;
const SLOW_NOTICE = "Working… The first use of a brain compiles it, which takes a few seconds.";

function wireNotices(page) {
  const notice = page.is("notice");
  let timer;
  page.notify = (text) => {
    Object.assign(notice, { textContent: text, hidden: !text });
    clearTimeout(timer);
    timer = setTimeout(() => (notice.hidden = true), NOTICE_MS);
  };
}

function wireTabs(page, onChange) {
  const tabs = [...page.root.querySelectorAll("[data-tab]")];
  page.openTab = (name = tabs[0].dataset.tab) => {
    const before = page.tab;
    page.tab = page.root.dataset.open = name;
    tabs.forEach((tab) => tab.setAttribute("aria-selected", tab.dataset.tab === name));
    page.root.querySelectorAll("[data-panel]").forEach((panel) => (panel.hidden = panel.dataset.panel !== name));
    if (before && before !== name) onChange(before, name);
  };
  tabs.forEach((tab) => tab.addEventListener("click", () => page.openTab(tab.dataset.tab)));
  page.openTab();
}

function wireDialogs(page) {
  page.on("about", () => page.is("about").showModal());
  page.on("share", () => {
    page.is("share").showModal();
    page.is("link").select();
  });
}

function render({ model, el }) {
  el.classList.add("fg-host");
  el.innerHTML = model.get("markup"); // our own template; all else is set as text
  const page = parts(el.querySelector(".fg"));
  const history = [];
  let stale = true;

  const line = new Line(model, take, () => page.notify(SLOW_NOTICE));
  const view = new (page.root.dataset.world === "grid" ? GridView : PatchView)(page, line, history);
  const transport = new Transport(page, line, view.speeds, (frame) => {
    showMonitors(page.is("monitors"), frame.monitors);
    view.showFrame(frame);
    stale = true;
  });

  function take(reply, buffers, isNewRun) {
    if (reply.notice || page.is("notice").textContent === SLOW_NOTICE) page.notify(reply.notice);
    if (reply.download) download(reply.download);
    if (reply.scene) page.is("link").value = `${location.origin}${location.pathname}?${reply.scene.link}`;
    if (reply.scene || reply.rewards.length || isNewRun) view.charts.forEach((chart) => chart.refresh());
    if (page.button("more")) page.button("more").hidden = !reply.finished;
    setText(page.is("score"), reply.score);
    history.splice(reply.first, Infinity, ...reply.rewards);
    view.take(reply, buffers, isNewRun);
    transport.take(reply, isNewRun);
  }

  wireNotices(page);
  wireDialogs(page);
  wireTabs(page, (before, now) => {
    if (now === "you") transport.pause();
    if (now === "you" || before === "you") line.ask(now === "you" ? "join" : "leave");
  });
  transport.onStart = () => page.tab === "you" && page.openTab();
  page.on("history", () => line.ask("history"));
  page.on("more", () => line.ask("more").then(({ finished }) => finished || transport.play()));

  const leaving = new AbortController();
  window.addEventListener("error", ({ message }) => page.notify(`The page has a fault: ${message}`), { signal: leaving.signal });
  const onKey = (event) => {
    if (page.tab !== "you" || !(event.key in view.keys) || event.target.matches?.("input, textarea, [role=slider], [contenteditable]")) return;
    event.preventDefault();
    if (line.queue.length < 20) line.ask("key", { action: view.keys[event.key] });
  };
  window.addEventListener("keydown", onKey, { signal: leaving.signal });
  ["pointermove", "pointerout", "change"].forEach((kind) => page.root.addEventListener(kind, () => (stale = true)));
  const resizing = new ResizeObserver(() => (stale = true));
  resizing.observe(page.is("board"));

  let before = performance.now();
  let animation = requestAnimationFrame(function tick(now) {
    animation = requestAnimationFrame(tick);
    transport.tick(now);
    view.draw(now - before, stale);
    view.charts.some((chart) => chart.draw());
    [before, stale] = [now, false];
  });
  line.ask("leave");

  return () => {
    cancelAnimationFrame(animation);
    leaving.abort();
    resizing.disconnect();
    line.close();
    view.charts.forEach((chart) => chart.close());
  };
}

export default { render };
