// Unpacking a run's data, and finding things in it. Times are microseconds from the run's start.

async function unpack(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
  const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const run = await new Response(text).json();
  run.pace.time = summed(run.pace.time);
  for (const detail of run.details) {
    for (const view of Object.values(detail.views)) {
      for (const phase of [...view.phases, view.path]) {
        phase.row = summed(phase.row);
        indexSpans(phase);
      }
    }
    indexSpans(detail.frames);
    for (const track of detail.tracks) track.time = summed(track.time);
  }
  return run;
}

function summed(steps) {
  let total = 0;
  return new Float64Array(steps).map((step) => (total += step));
}

// Running extremes are in order even where the spans are not, so they can be searched.
function indexSpans(spans) {
  spans.start = summed(spans.start);
  let latest = -Infinity;
  let earliest = Infinity;
  spans.latestEnd = spans.start.map((start, at) => (latest = Math.max(latest, start + spans.duration[at])));
  spans.earliestStart = spans.start.toReversed().map((start) => (earliest = Math.min(earliest, start))).reverse();
}

function countBelow(ordered, value) {
  let [low, high] = [0, ordered.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (ordered[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The first and one past the last span that may touch the window.
function visible(spans, from, to) {
  return [countBelow(spans.latestEnd, from), countBelow(spans.earliestStart, to)];
}

function duration(us) {
  if (us < 999.5) return `${Math.round(us)} us`;
  return us < 999995 ? `${hundredths(us / 1e3)} ms` : `${hundredths(us / 1e6)} s`;
}

// An exact half goes to the even digit, as in the page's tables.
function hundredths(value) {
  return (value - ((value * 8) % 4 === 1 ? 0.001 : 0)).toFixed(2);
}

function milliseconds(us, decimals = 3) {
  return (us / 1000).toLocaleString("en-US", { maximumFractionDigits: decimals });
}

const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 }).format;

function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}
