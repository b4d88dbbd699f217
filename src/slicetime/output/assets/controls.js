// Turning keys, clicks, the wheel and fingers into changes of a timeline.

const [ZOOM_STEP, PAN_STEP, CLICK_SLACK] = [1.6, 0.2, 5];

function actionOf(timeline, key) {
  return {
    "+": () => timeline.zoom(1 / ZOOM_STEP),
    "=": () => timeline.zoom(1 / ZOOM_STEP),
    "-": () => timeline.zoom(ZOOM_STEP),
    0: () => timeline.setWindow(-Infinity, Infinity),
    ArrowLeft: () => timeline.pan(-PAN_STEP),
    ArrowRight: () => timeline.pan(PAN_STEP),
    ArrowUp: () => timeline.step(-1),
    ArrowDown: () => timeline.step(1),
    l: () => timeline.stepLane(1),
    L: () => timeline.stepLane(-1),
    Escape: () => timeline.update({ selected: null }),
    f: () => timeline.update({ view: "frame" }),
    t: () => timeline.update({ view: "thread" }),
  }[key];
}

function listenToButtons(timeline, article) {
  const section = timeline.chart.parentElement;
  section.addEventListener("keydown", (event) => {
    const action = !(event.ctrlKey || event.metaKey || event.altKey) && actionOf(timeline, event.key);
    if (!action) return;
    event.preventDefault();
    action();
  });
  article.addEventListener("click", (event) => {
    const { view, key, frame, time, length } = event.target.closest("[data-view], [data-key], [data-frame], [data-time]")?.dataset ?? {};
    if (view) timeline.update({ view });
    if (key) actionOf(timeline, key)();
    if (frame && timeline.select(frame)) timeline.showFrames(timeline.state.selected, OPENING_FRAMES / 4);
    if (time) timeline.showMoment(Number(time), Number(length));
    if (frame || time) {
      timeline.chart.focus({ preventScroll: true });
      section.scrollIntoView();
    }
  });
}

function listenToPointers(timeline) {
  const { chart } = timeline;
  const across = (clientX) => (clientX - chart.getBoundingClientRect().left - LEFT) / timeline.layout.width;
  const found = ({ clientX, clientY }) => {
    const { left, top } = chart.getBoundingClientRect();
    return foundAt(timeline.layout, timeline.state.detail, clientX - left, clientY - top);
  };
  // Each pressed pointer's latest position, and how far they have moved in all.
  const pressed = new Map();
  let travel = 0;

  chart.onpointerdown = (event) => {
    if (event.pointerType === "mouse") chart.setPointerCapture(event.pointerId);
    travel = pressed.size ? Infinity : 0;
    pressed.set(event.pointerId, event.clientX);
  };
  chart.onpointermove = (event) => {
    if (!timeline.layout) return;
    const before = pressed.get(event.pointerId);
    if (before === undefined) return showTooltip(timeline, event, describePoint(timeline.run, timeline.state, found(event)));
    const [, other] = [...pressed].find(([id]) => id !== event.pointerId) ?? [];
    const apart = (x) => Math.max(20, Math.abs(x - other));
    pressed.set(event.pointerId, event.clientX);
    travel += Math.abs(event.clientX - before);
    if (other === undefined) timeline.pan((before - event.clientX) / timeline.layout.width);
    else timeline.zoom(apart(before) / apart(event.clientX), clamp(across(other), 0, 1));
  };
  chart.onpointerup = (event) => {
    if (pressed.delete(event.pointerId) && travel < CLICK_SLACK) selectAt(timeline, found(event));
  };
  chart.onpointercancel = (event) => pressed.delete(event.pointerId);
  chart.onpointerleave = () => (timeline.find(".tooltip").hidden = true);

  // A plain turn of the wheel is left to scroll the page. A touchpad's pinch comes with Ctrl.
  const zoomOrPan = (event) => {
    if (event.ctrlKey || event.metaKey) timeline.zoom(ZOOM_STEP ** clamp(event.deltaY / 120, -3, 3), clamp(across(event.clientX), 0, 1));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) timeline.pan(event.deltaX / timeline.layout.width);
    else return;
    event.preventDefault();
  };
  chart.addEventListener("wheel", zoomOrPan, { passive: false });

  const overview = timeline.find(".overview");
  overview.onpointerdown = overview.onpointermove = (event) => {
    if (event.buttons) timeline.goTo(timeline.run.wall * across(event.clientX) - timeline.length / 2, timeline.length);
  };
}

function selectAt(timeline, { row, bar }) {
  const { detail, view } = timeline.state;
  const frame = view === "frame" ? detail.views.frame.rows[row] : bar?.phase.frame?.[bar.at];
  if (detail.views.frame?.rows.includes(frame)) timeline.select(frame);
  else timeline.update({ selected: null, lane: view === "thread" && row < detail.views.thread.rows.length ? row : null });
}

function showTooltip(timeline, { clientX, clientY }, lines) {
  const tooltip = timeline.find(".tooltip");
  tooltip.textContent = lines.join("\n");
  tooltip.hidden = !lines.length;
  tooltip.style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - tooltip.offsetWidth - 20))}px`;
  tooltip.style.top = `${Math.min(clientY + 14, innerHeight - tooltip.offsetHeight - 4)}px`;
}
