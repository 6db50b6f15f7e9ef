// Draws each plot as it nears the screen, and all of them before printing.

const PAPER = 680; // the width of the body in print
const touch = matchMedia("(pointer: coarse)").matches;
const parsed = (script) => JSON.parse(script.textContent);
const panels = [...document.querySelectorAll(".panel")];
const figures = new Map(panels.map((panel) => [panel, parsed(panel.firstChild)]));
const onScreen = (panel) => Math.max(panel.clientWidth, 200);
const onPaper = (panel) => (panel.parentNode.children.length > 1 ? PAPER / 2 - 2 : PAPER);

// A 3-D scene scales with its height, so on a narrow screen it must be lower.
function sized(panel, width) {
  const { layout } = figures.get(panel);
  const height = layout.scene ? Math.min(layout.height, 0.85 * width) : layout.height;
  panel.style.height = `${height}px`;
  return { width, height };
}

function draw(panel, width = onScreen(panel)) {
  if (panel.data) return;
  const { data, layout } = figures.get(panel);
  if (layout.scene && width < 700) for (const k of "xyz") layout.scene.camera.eye[k] *= width < 500 ? 1.25 : 1.1;
  const drag = touch && !layout.scene ? { dragmode: false } : {}; // a finger must still scroll
  const config = { displayModeBar: false, scrollZoom: false };
  Plotly.newPlot(panel, data, { ...layout, ...drag, ...sized(panel, width) }, config);
  if (layout.scene) tame(panel);
}

function resize(width) {
  for (const panel of panels) {
    const size = sized(panel, width(panel));
    if (panel.data && panel.layout.width !== size.width) Plotly.relayout(panel, size);
  }
}

// Plotly has no setting for what follows, so it reaches for the WebGL scene itself.
const sceneOf = (panel) => panel._fullLayout?.scene?._scene?.glplot;

function tame(panel) {
  panel.classList.add("scene");
  for (const type of ["wheel", "touchstart", "touchmove", "touchend"]) {
    panel.addEventListener(type, (event) => event.stopPropagation(), { capture: true, passive: true });
  }
  let lastX;
  panel.addEventListener("pointerdown", (event) => (lastX = event.clientX));
  panel.addEventListener("pointermove", (event) => {
    if (event.pointerType !== "touch") return;
    turn(panel, (lastX - event.clientX) / 100);
    lastX = event.clientX;
  });
  // A surface would take the pointer from the rows that show through it.
  for (const object of sceneOf(panel)?.objects ?? []) if (object.contourLevels) object.drawPick = null;
}

function turn(panel, angle) {
  const { x, y, z } = panel.layout.scene.camera.eye;
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  Plotly.relayout(panel, { "scene.camera.eye": { x: cos * x - sin * y, y: sin * x + cos * y, z } });
}

function animate(player) {
  const [button, slider, caption, ...frames] = player.children;
  const moving = [...player.previousElementSibling.children];
  let timer = null;

  function show() {
    const [words, traces] = parsed(frames[slider.value]);
    caption.textContent = slider.ariaValueText = words;
    moving.forEach((panel, i) => {
      draw(panel);
      const { type, ...data } = traces[i];
      const update = Object.fromEntries(Object.entries(data).map(([key, values]) => [key, [values]]));
      Plotly.restyle(panel, update, panel.data.length - 1);
    });
  }

  function pause() {
    clearTimeout(timer);
    timer = null;
    button.textContent = "Play";
  }

  function play(frame) {
    slider.value = frame;
    show();
    button.textContent = "Pause";
    if (frame < frames.length - 1) timer = setTimeout(play, player.dataset.pace, frame + 1);
    else pause();
  }

  button.addEventListener("click", () => (timer ? pause() : play((slider.valueAsNumber + 1) % frames.length)));
  slider.addEventListener("input", () => (pause(), show()));
}

const watcher = new IntersectionObserver(
  // A task for each, so that the page answers in between.
  (entries) => entries.forEach((entry) => entry.isIntersecting && setTimeout(() => draw(entry.target))),
  { rootMargin: "400px" },
);
resize(onScreen);
panels.forEach((panel) => watcher.observe(panel));
document.querySelectorAll(".player").forEach(animate);

let windowWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== windowWidth && !matchMedia("print").matches) resize(onScreen);
  windowWidth = innerWidth;
});
addEventListener("beforeprint", () => {
  for (const panel of panels) draw(panel, onPaper(panel));
  resize(onPaper);
  for (const panel of panels) sceneOf(panel)?.redraw(); // the printer waits for no animation frame
});
addEventListener("afterprint", () => resize(onScreen));
