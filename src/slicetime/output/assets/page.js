// Choosing a run, keeping the place in the URL, and copying flags.

const [menu, articles] = [document.getElementById("run"), [...document.querySelectorAll("article")]];
const timelines = new Map();
let [shown, remembering] = [null, 0];

async function timelineOf(article) {
  const packed = article.querySelector("script");
  if (!packed) return null;
  const timeline = new Timeline(article, await unpack(packed.textContent), remember);
  listenToButtons(timeline, article);
  listenToPointers(timeline);
  return timeline;
}

// A run's data is unpacked when it is first shown.
async function showChosenRun() {
  const chosen = articles[menu.selectedIndex];
  for (const article of articles) article.hidden = article !== chosen;
  if (!timelines.has(chosen)) timelines.set(chosen, timelineOf(chosen));
  shown = await timelines.get(chosen);
  remember(shown);
}

// Browsers refuse to change the URL many times a second.
function remember(timeline) {
  clearTimeout(remembering);
  const { view, from, to } = timeline?.state ?? {};
  const place = { run: menu.value, view, from: from?.toFixed(), to: to?.toFixed(), frame: timeline?.frame };
  const known = Object.entries(place).filter(([, value]) => value !== undefined);
  remembering = setTimeout(() => history.replaceState(null, "", `#${new URLSearchParams(known)}`), 100);
}

async function followUrl() {
  const { run, view, from, to, frame } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const options = [...menu.options];
  menu.selectedIndex = (options.find(({ value }) => value === run) ?? options.find((option) => option.defaultSelected)).index;
  await showChosenRun();
  if (!shown) return;
  if (view === "frame" || view === "thread") shown.update({ view });
  if (shown.select(frame)) shown.showFrames(shown.state.selected, OPENING_FRAMES / 4);
  if (to - from > 0 && Number.isFinite(to - from)) shown.goTo(Number(from), to - from);
}

// Runs side by side keep the same moment, and runs in turn the same time from their starts.
menu.onchange = async () => {
  const before = shown;
  await showChosenRun();
  if (!before || !shown) return;
  const sameMoment = before.state.from + before.run.offset - shown.run.offset;
  shown.update({ view: before.state.view });
  shown.goTo(shown.holds(sameMoment, sameMoment + before.length) ? sameMoment : before.state.from, before.length);
};

for (const button of document.querySelectorAll("[data-copy]")) {
  button.onclick = async () => {
    const flags = button.previousElementSibling;
    // Where the clipboard is closed to the page, the flags are left selected.
    getSelection().selectAllChildren(flags);
    const isCopied = await navigator.clipboard?.writeText(flags.textContent).then(() => true, () => false);
    button.textContent = isCopied ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  };
}

onhashchange = followUrl;
followUrl();
