// Drawing a window of the run. The same state always gives the same picture.

const [INK, MUTED, GRID, ACCENT, HIGHLIGHT] = ["#222", "#6b6b6b", "#e6e6e6", "#0072B2", "#E69F0040"];
const [PATH, MAX_PATH_ROWS] = ["#D7191C", 200];
const MARKS = { stall: "#D7191C1f", incident: "#7B32941f" };
const [LEFT, AXIS_HEIGHT, TRACK_HEIGHT, OVERVIEW_HEIGHT] = [innerWidth < 640 ? 58 : 84, 22, 62, 64];
const [MAX_BARS_HEIGHT, MAX_ROW_HEIGHT, LABEL_HEIGHT] = [440, 40, 13];
// Beyond this many, bars are thinner than a pixel, and are pooled into cells.
const [MAX_BARS, POOLED_ROWS, CELL_WIDTH] = [12000, 146, 2];

function contextOf(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "11px system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}

function box(context, colour, x, y, width, height) {
  context.fillStyle = colour;
  context.fillRect(x, y, width, height);
}

function label(context, colour, text, x, y, align = "left") {
  context.fillStyle = colour;
  context.textAlign = align;
  context.fillText(text, x, y, align === "right" ? LEFT - 8 : context.canvas.clientWidth - LEFT - 4);
}

// Returns the layout, with the bars that were drawn, for finding what is under the pointer.
function drawChart(canvas, { marks }, { detail, view, from, to, selected, lane }) {
  const { frames, tracks, views } = detail;
  const { rows, phases, path } = views[view];
  const height = Math.min(MAX_BARS_HEIGHT, rows.length * MAX_ROW_HEIGHT);
  const context = contextOf(canvas, AXIS_HEIGHT + height + tracks.length * TRACK_HEIGHT);
  const width = Math.max(1, canvas.clientWidth - LEFT);
  const [first, end] = view === "frame" ? visible(frames, from, to) : [0, rows.length];
  // One more row, for the application's time before the next frame.
  const count = Math.max(1, Math.min(rows.length, end + 1) - first);
  const rowHeight = Math.min(MAX_ROW_HEIGHT, height / count);
  const x = (time) => LEFT + clamp((time - from) / (to - from), 0, 1) * width;
  const y = (row) => AXIS_HEIGHT + (row - first) * rowHeight;
  const layout = { context, view, from, to, width, height, first, count, rowHeight, x, y, bars: [] };

  drawAxis(layout, canvas.clientHeight);
  for (const [name, start, length] of marks) box(context, MARKS[name], x(start), AXIS_HEIGHT, x(start + length) - x(start), canvas.clientHeight);
  if (lane !== null) box(context, HIGHLIGHT, 0, y(lane), LEFT + width, rowHeight);
  if (selected !== null) {
    const [start, length] = [frames.start[selected], frames.duration[selected]];
    if (view === "thread") box(context, HIGHLIGHT, x(start), AXIS_HEIGHT, x(start + length) - x(start), height);
    else if (selected >= first && selected < first + count) box(context, HIGHLIGHT, 0, y(selected), LEFT + width, Math.max(1, rowHeight));
  }
  const ranges = phases.map((phase) => visible(phase, from, to));
  const barCount = ranges.reduce((sum, [low, high]) => sum + high - low, 0);
  if (barCount > MAX_BARS) drawPooled(layout, phases, ranges);
  else phases.forEach((phase, at) => drawBars(layout, phase, ranges[at]));
  labelWork(layout);
  drawPath(layout, path);
  for (let row = first; row < Math.min(rows.length, first + count); row += Math.ceil(LABEL_HEIGHT / rowHeight)) {
    label(context, INK, rows[row], LEFT - 6, y(row) + Math.max(4, rowHeight * 0.45), "right");
  }
  tracks.forEach((track, at) => drawTrack(layout, track, AXIS_HEIGHT + height + at * TRACK_HEIGHT));
  return layout;
}

function drawAxis({ context, from, to, width, x }, height) {
  const labelWidth = Math.max(36, context.measureText(milliseconds(to, to - from < 20000 ? 3 : 0)).width + 14);
  const rough = ((to - from) * Math.max(labelWidth, Math.min(100, width / 8))) / width;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(1, power * [1, 2, 5, 10].find((factor) => factor * power >= rough));
  label(context, MUTED, "ms", 0, 8);
  for (let tick = Math.ceil(from / step); tick * step <= to; tick++) {
    const at = x(tick * step);
    box(context, GRID, at, AXIS_HEIGHT - 4, 1, height);
    if (at < LEFT + width - labelWidth / 2 + 7) label(context, MUTED, milliseconds(tick * step + 0), at, 8, "center");
  }
}

function drawBars({ context, from, to, first, count, rowHeight, x, y, bars }, phase, [low, high]) {
  for (let at = low; at < high; at++) {
    const [start, row] = [phase.start[at], phase.row[at]];
    const end = start + phase.duration[at];
    if (end < from || start > to || row < first || row >= first + count) continue;
    const share = (phase.band[1] * rowHeight) / phase.parts[at];
    const [left, top] = [x(start), y(row) + phase.band[0] * rowHeight + share * phase.part[at]];
    // A hairline parts one frame's work from the next.
    const width = Math.max(0.5, x(end) - left - (phase.work ? 0.5 : 0));
    const height = Math.max(0.7, share - (phase.parts[at] > 1 ? 0.7 : 0));
    box(context, phase.colour, left, top, width, height);
    bars.push({ phase, at, left, top, width, height });
  }
}

// Along the top edge of the bars, so that it hides none of them.
function drawPath({ context, from, to, first, count, rowHeight, x, y }, path) {
  const [low, high] = visible(path, from, to);
  if (count > MAX_PATH_ROWS || high - low > MAX_BARS) return;
  const level = (at) => y(path.row[at]) + 0.1 * rowHeight - 1;
  const isShown = (at) => path.row[at] >= first && path.row[at] < first + count;
  for (let at = low; at < high; at++) {
    if (!isShown(at)) continue;
    const left = x(path.start[at]);
    box(context, PATH, left, level(at), x(path.start[at] + path.duration[at]) - left, 2.5);
    if (at > low && isShown(at - 1)) box(context, PATH, left, level(at), 0.6, level(at - 1) - level(at));
  }
}

function labelWork({ context, bars }) {
  for (const { phase, at, left, top, width, height } of bars) {
    if (!phase.work || !phase.frame || height < LABEL_HEIGHT) continue;
    const needed = phase.frame[at].length * 7 + 4;
    if (width < needed + 4) continue;
    box(context, phase.colour, left + (width - needed) / 2, top + height / 2 - 7, needed, 13);
    label(context, "#fff", phase.frame[at], left + width / 2, top + height / 2, "center");
  }
}

// Each cell stacks its phases by their share of its time.
function drawPooled({ context, view, from, to, width, first, count, rowHeight }, phases, ranges) {
  const [rows, columns] = [Math.min(count, POOLED_ROWS), Math.ceil(width / CELL_WIDTH)];
  const scale = columns / (to - from);
  const cover = phases.map(() => new Float32Array(rows * columns));
  phases.forEach((phase, place) => {
    if (phase.underline && view === "frame") return;
    const cells = cover[place];
    for (let at = ranges[place][0]; at < ranges[place][1]; at++) {
      const row = Math.floor(((phase.row[at] - first) * rows) / count);
      if (row < 0 || row >= rows) continue;
      const left = Math.max(0, (phase.start[at] - from) * scale);
      const right = Math.min(columns, (phase.start[at] + phase.duration[at] - from) * scale);
      for (let column = Math.floor(left); column < right; column++) {
        cells[row * columns + column] += Math.min(right, column + 1) - Math.max(left, column);
      }
    }
    const outer = cover[phases.findIndex((other) => phase.inside.includes(other.name))];
    if (outer) cells.forEach((part, cell) => (outer[cell] = Math.max(0, outer[cell] - part)));
  });

  const totals = new Float32Array(rows * columns);
  for (const cells of cover) for (let cell = 0; cell < cells.length; cell++) totals[cell] += cells[cell];
  const pitch = (rowHeight * count) / rows;
  totals.forEach((total, cell) => {
    if (!total) return;
    // Pooled frames fill their cells, or a short frame would vanish; a thread shows its idle time.
    const unit = view === "frame" ? pitch / total : (pitch * 0.8) / Math.max(1, total);
    let top = AXIS_HEIGHT + (Math.floor(cell / columns) + (view === "frame" ? 0 : 0.1)) * pitch;
    phases.forEach((phase, place) => {
      const height = cover[place][cell] * unit;
      if (height > 0.05) box(context, phase.colour, LEFT + (cell % columns) * CELL_WIDTH, top, CELL_WIDTH, height);
      top += height;
    });
  });
}

function drawTrack({ context, from, to, width, x }, { name, unit, time, value }, top) {
  const [low, high] = [new Float64Array(width).fill(Infinity), new Float64Array(width).fill(-Infinity)];
  for (let at = Math.max(0, countBelow(time, from) - 1); at < time.length && time[at] <= to; at++) {
    if (value[at] === null) continue;
    const last = Math.min(width - 1, x(time[at + 1] ?? to) - LEFT);
    for (let column = Math.floor(x(time[at]) - LEFT); column <= last; column++) {
      low[column] = Math.min(low[column], value[at]);
      high[column] = Math.max(high[column], value[at]);
    }
  }
  const [least, most] = [Math.min(0, ...low), Math.max(0, ...high)];
  const y = (level) => top + TRACK_HEIGHT - 6 - ((level - least) / (most - least || 1)) * (TRACK_HEIGHT - 28);
  label(context, INK, unit && !name.includes(unit) ? `${name} (${unit})` : name, LEFT + 2, top + 12);
  if (!high.some(Number.isFinite)) return;
  for (const level of [least, most]) label(context, MUTED, compact(level), LEFT - 6, y(level), "right");
  high.forEach((peak, column) => {
    if (peak === -Infinity) return;
    box(context, `${ACCENT}20`, LEFT + column, y(peak), 1, y(0) - y(peak));
    box(context, ACCENT, LEFT + column, y(peak), 1, y(low[column]) - y(peak) + 1.2);
  });
}

// Each column shows its slowest frame, so that one in many thousands stands out.
function drawOverview(canvas, { pace, marks, details, wall, life }, { from, to }) {
  const context = contextOf(canvas, OVERVIEW_HEIGHT);
  const width = Math.max(1, canvas.clientWidth - LEFT);
  const x = (time) => clamp(time / Math.max(1, wall), 0, 1) * (width - 1);
  const worst = new Float64Array(width);
  pace.time.forEach((time, at) => {
    const column = Math.floor(x(time));
    worst[column] = Math.max(worst[column], pace.life[at]);
  });
  const [most, top] = [Math.max(1, ...worst), 20];
  const height = OVERVIEW_HEIGHT - top;
  const stretch = (start, end) => [LEFT + x(start), top, Math.max(3, x(end) - x(start)), height - 1];
  label(context, INK, pace.time.length ? `whole run: each frame's time from ${life}` : "whole run", LEFT + 2, 8);
  if (pace.time.length) label(context, MUTED, duration(most), LEFT - 6, top + 2, "right");
  box(context, "#fafafb", LEFT, top, width, height);
  for (const { start, end } of details) box(context, "#e6ebf0", ...stretch(start, end));
  for (const [name, start, length] of marks) box(context, MARKS[name], ...stretch(start, start + length));
  worst.forEach((us, column) => box(context, "#6d94b0", LEFT + column, OVERVIEW_HEIGHT, 1.5, (-us / most) * height));
  box(context, "#E69F0030", ...stretch(from, to));
  context.strokeStyle = "#E69F00";
  context.strokeRect(...stretch(from, to));
}
