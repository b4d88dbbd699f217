// Turning the mouse and the keyboard into a new state, and saying what is under the pointer.

const [OPENING_FRAMES, NARROWEST_US, ZOOM_STEP, PAN_STEP] = [24, 10, 1.6, 0.2];

class Timeline {
  constructor(article, run) {
    this.run = run;
    this.find = (selector) => article.querySelector(`.timeline ${selector}`);
    this.chart = this.find(".chart");
    this.state = { view: Object.keys(run.views)[0], from: run.start, to: run.end, selected: null };
    this.listenToPointer();
    this.listenToButtons(article);
    new ResizeObserver(() => this.update({})).observe(this.chart.parentElement);
    if (run.views.frame) this.showFrames(Math.floor(run.frames.start.length / 2), OPENING_FRAMES / 2);
  }

  update(change) {
    if (change.view && !this.run.views[change.view]) return;
    Object.assign(this.state, change);
    this.find(".tooltip").hidden = true;
    this.due ||= requestAnimationFrame(() => this.draw());
  }

  draw() {
    this.due = 0;
    if (!this.chart.clientWidth) return;
    const { view, from, to, selected } = this.state;
    const { phases, inferred, path } = this.run.views[view];
    this.layout = drawChart(this.chart, this.run, this.state);
    drawOverview(this.find(".overview"), this.run, this.state);
    const status = [`${milliseconds(from, 2)} to ${milliseconds(to, 2)} ms`];
    if (selected !== null) status.push(this.describeFrame(selected).join(", "));
    if (inferred) status.push("worker lanes are inferred");
    this.find("output").textContent = status.join(" · ");
    for (const name of ["frame", "thread"]) this.find(`[data-view=${name}]`).ariaPressed = name === view;
    this.find(".legend").replaceChildren(...[...phases, ...(path.start.length ? [{ name: "critical path", colour: PATH }] : [])].map(legendItem));
  }

  setWindow(from, length) {
    const { start, end } = this.run;
    length = clamp(length, NARROWEST_US, Math.max(NARROWEST_US, end - start));
    from = clamp(from, start, end - length);
    this.update({ from, to: from + length });
  }

  zoom(factor, anchor = 0.5) {
    const length = this.state.to - this.state.from;
    const zoomed = Math.max(NARROWEST_US, length * factor);
    this.setWindow(this.state.from + (length - zoomed) * anchor, zoomed);
  }

  pan(fraction) {
    const length = this.state.to - this.state.from;
    this.setWindow(this.state.from + length * fraction, length);
  }

  showFrames(middle, reach) {
    const { earliestStart, latestEnd } = this.run.frames;
    const from = earliestStart[Math.max(0, middle - reach)];
    this.setWindow(from, latestEnd[Math.min(latestEnd.length - 1, middle + reach)] - from);
  }

  step(by) {
    const { from, to, selected } = this.state;
    const { start } = this.run.frames;
    const row = clamp(selected === null ? countBelow(start, (from + to) / 2) : selected + by, 0, start.length - 1);
    if (start[row] < from || start[row] > to) this.setWindow(start[row] - (to - from) / 2, to - from);
    this.update({ selected: row });
  }

  actionOf(key) {
    return {
      "+": () => this.zoom(1 / ZOOM_STEP),
      "=": () => this.zoom(1 / ZOOM_STEP),
      "-": () => this.zoom(ZOOM_STEP),
      0: () => this.setWindow(this.run.start, Infinity),
      ArrowLeft: () => this.pan(-PAN_STEP),
      ArrowRight: () => this.pan(PAN_STEP),
      ArrowUp: () => this.step(-1),
      ArrowDown: () => this.step(1),
      f: () => this.update({ view: "frame" }),
      t: () => this.update({ view: "thread" }),
    }[key];
  }

  listenToButtons(article) {
    this.chart.parentElement.addEventListener("keydown", (event) => {
      const action = !(event.ctrlKey || event.metaKey || event.altKey) && this.actionOf(event.key);
      if (!action) return;
      event.preventDefault();
      action();
    });
    article.addEventListener("click", (event) => {
      const { view, key, frame } = event.target.closest("[data-view], [data-key], [data-frame]")?.dataset ?? {};
      if (view) this.update({ view });
      if (key) this.actionOf(key)();
      if (frame) {
        const selected = this.run.views.frame.rows.indexOf(frame);
        this.showFrames(selected, OPENING_FRAMES / 4);
        this.update({ selected });
        this.chart.focus({ preventScroll: true });
        this.chart.parentElement.scrollIntoView();
      }
    });
  }

  listenToPointer() {
    const across = (event) => (event.offsetX - LEFT) / this.layout.width;
    const zoomOrPan = (event) => {
      event.preventDefault();
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(event.deltaX / this.layout.width);
      else this.zoom(ZOOM_STEP ** clamp(event.deltaY / 120, -3, 3), clamp(across(event), 0, 1));
    };
    this.chart.addEventListener("wheel", zoomOrPan, { passive: false });
    this.chart.onpointerdown = (event) => this.chart.setPointerCapture(event.pointerId);
    this.chart.onpointerleave = () => (this.find(".tooltip").hidden = true);
    this.chart.onpointermove = (event) => {
      if (event.buttons) this.pan(-event.movementX / this.layout.width);
      else if (this.layout) this.showTooltip(event, this.describePoint(event.offsetX, event.offsetY));
    };
    const overview = this.find(".overview");
    overview.onpointerdown = overview.onpointermove = (event) => {
      const [{ start, end }, length] = [this.run, this.state.to - this.state.from];
      if (event.buttons) this.setWindow(start + (end - start) * across(event) - length / 2, length);
    };
  }

  showTooltip({ clientX, clientY }, lines) {
    const tooltip = this.find(".tooltip");
    tooltip.textContent = lines.join("\n");
    tooltip.hidden = !lines.length;
    tooltip.style.left = `${Math.min(clientX + 14, innerWidth - tooltip.offsetWidth - 20)}px`;
    tooltip.style.top = `${Math.min(clientY + 14, innerHeight - tooltip.offsetHeight - 4)}px`;
  }

  describePoint(x, y) {
    const { view, from, to, width, height, first, rowHeight, bars } = this.layout;
    if (x < LEFT || y < AXIS_HEIGHT) return [];
    const time = from + ((x - LEFT) / width) * (to - from);
    const track = this.run.tracks[Math.floor((y - AXIS_HEIGHT - height) / TRACK_HEIGHT)];
    if (track) {
      const value = track.value[countBelow(track.time, time) - 1];
      return [track.name, `${value ?? "no value in"} ${track.unit} at ${milliseconds(time)} ms`];
    }
    const row = first + Math.floor((y - AXIS_HEIGHT) / rowHeight);
    const name = this.run.views[view].rows[row];
    if (name === undefined) return [];
    const owner = view === "frame" ? this.describeFrame(row) : [name];
    const bar = bars.findLast((b) => x >= b.left - 1 && x <= b.left + b.width + 1 && y >= b.top && y <= b.top + b.height);
    if (!bar) return [...owner, `at ${milliseconds(time)} ms`];
    const { phase, at } = bar;
    const lines = [`${phase.name}: ${duration(phase.duration[at])}`, phase.meaning, `from ${milliseconds(phase.start[at])} ms`];
    return [...lines, phase.frame && `frame ${phase.frame[at]}`, ...owner].filter(Boolean);
  }

  describeFrame(row) {
    const { type, bytes, duration: lengths } = this.run.frames;
    const name = `frame ${this.run.views.frame.rows[row]}${type[row] ? ` (${type[row]})` : ""}`;
    const size = bytes[row] === null ? [] : [`${bytes[row].toLocaleString("en-US")} bytes`];
    return [name, `${duration(lengths[row])} from ${this.run.life}`, ...size];
  }
}

function legendItem({ name, meaning, colour }) {
  const [item, swatch] = [document.createElement("li"), document.createElement("i")];
  swatch.className = "swatch";
  swatch.style.background = colour;
  item.append(swatch, meaning ? `${name}: ${meaning}` : name);
  return item;
}

// A run's data is unpacked when it is first shown.
async function showRun(chosen) {
  const articles = document.querySelectorAll("article");
  articles.forEach((article, at) => (article.hidden = at !== chosen));
  const packed = articles[chosen].querySelector("script");
  packed?.remove();
  if (packed) new Timeline(articles[chosen], await unpack(packed.textContent));
}

document.getElementById("run").onchange = (event) => showRun(event.target.selectedIndex);
showRun(0);
