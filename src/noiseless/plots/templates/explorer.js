// The sliders and their curves. Names reach the page only as text, never as markup.

const data = JSON.parse(document.getElementById("model").textContent);
const arrays = data.arrays.map(decode);
const model = new Model(data.steps, arrays);
const [lows, highs, scales, errors] = ["low", "high", "scale", "errors"].map((key) => arrays[data[key]]);

const NOTCHES = 1000;
const SLICE_MS = 12; // of work between chances for the browser to paint
const start = data.inputs.map((input) => input.start);
const point = [...start];
let output = data.choices[0];
let pending = null; // the timer of the curves that are still to be drawn

function element(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// Rounded so that `resolution` would have two digits.
function shown(value, resolution) {
  const place = 10 ** (Math.floor(Math.log10(resolution)) - 1);
  const rounded = Number((place ? Math.round(value / place) * place : value).toPrecision(13));
  const size = Math.abs(rounded);
  return size && (size < 1e-3 || size >= 1e6) ? rounded.toExponential() : String(rounded);
}

function along({ low, high, log }, t) {
  return Math.min(log ? low * (high / low) ** t : low + (high - low) * t, high);
}

function position({ low, high, log }, x) {
  return log ? Math.log(x / low) / Math.log(high / low) : (x - low) / (high - low);
}

class Chart {
  constructor(parent) {
    const box = element(parent, "div", { className: "chart" });
    box.innerHTML = `<svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
      <path class="frame" d="M0 0H100M0 100H100"/><path class="curve"/><path class="dot"/></svg>`;
    [this.curve, this.dot] = box.querySelectorAll(".curve, .dot");
  }

  // Points are pairs of a position from 0 to 1 and a value.
  draw(points, dot, [low, high]) {
    const place = ([t, value]) => `${100 * t} ${high > low ? 100 * (high - value) / (high - low) : 50}`;
    const finite = points.filter(([, value]) => Number.isFinite(value));
    this.curve.setAttribute("d", finite.length ? "M" + finite.map(place).join("L") : "");
    this.dot.setAttribute("d", Number.isFinite(dot[1]) ? `M${place(dot)}h0` : "");
  }
}

function widened([low, high], values) {
  const finite = values.filter(Number.isFinite);
  return [Math.min(low, ...finite), Math.max(high, ...finite)];
}

function spanning([low, high]) {
  return `from ${shown(low, (high - low) / 10)} to ${shown(high, (high - low) / 10)}`;
}

function ends(parent, ...texts) {
  const row = element(parent, "div", { className: "ends" });
  return texts.map((textContent) => element(row, "span", { textContent }));
}

function makeSlider(k) {
  const input = data.inputs[k], step = (input.high - input.low) / NOTCHES;
  const card = element(document.getElementById("sliders"), "label", { className: "slider" });
  const heading = element(card, "div", { className: "heading" });
  element(heading, "span", { textContent: input.name, title: input.name });
  const value = element(heading, "div"), chart = new Chart(card);
  const range = element(card, "input", { type: "range", min: 0, max: NOTCHES, id: `input-${k}` });
  const write = (x) => shown(x, input.log ? x / 100 : 10 * step);
  ends(card, write(input.low), write(input.high));
  range.addEventListener("input", () => {
    point[k] = along(input, range.valueAsNumber / NOTCHES);
    update();
  });
  return { k, input, value, chart, range, write, curve: [] };
}

function makePrediction(k) {
  const button = element(document.getElementById("predictions"), "button", { type: "button" });
  element(button, "span", { textContent: data.outputs[k] });
  const value = element(button, "output");
  if (Number.isFinite(errors[k])) {
    const title = "the estimated RMS error over the region of the runs";
    element(button, "small", { textContent: `± ${errors[k].toPrecision(1)}`, title });
  }
  button.addEventListener("click", () => {
    output = k;
    for (const slider of sliders) slider.curve = [];
    update();
  });
  return { k, button, value };
}

function makeProfile(card) {
  return { chart: new Chart(card), caption: ends(card, data.outputs[0], "", data.outputs.at(-1))[1] };
}

// All curves share a scale, which stays still unless one of them would leave it.
function drawCurves(value) {
  const heights = sliders.flatMap((slider) => slider.curve.map(([, height]) => height));
  const range = widened([lows[output], highs[output]], [value, ...heights]);
  document.getElementById("span").textContent = `Each chart runs ${spanning(range)}.`;
  for (const { k, input, chart, curve } of sliders) {
    chart.draw(curve, [position(input, point[k]), value], range);
  }
}

// The prediction is shown at once. The curves follow a few at a time, so a large model never
// makes a slider stick.
function update() {
  const values = model.all(point);
  for (const { k, button, value } of predictions) {
    value.textContent = shown(values[k], Math.max(errors[k] || 0, 1e-7 * scales[k]));
    button.setAttribute("aria-pressed", k === output);
  }
  for (const { k, input, value, range, write } of sliders) {
    value.textContent = write(point[k]);
    range.value = NOTCHES * position(input, point[k]);
  }
  if (profile) {
    const abscissa = { low: data.positions[0], high: data.positions.at(-1) };
    const pairs = values.map((value, k) => [position(abscissa, data.positions[k]), value]);
    const range = widened([Math.min(...lows), Math.max(...highs)], values);
    profile.chart.draw(pairs, pairs[output], range);
    profile.caption.textContent = `${values.length} outputs in order, on a scale ${spanning(range)}`;
  }
  clearTimeout(pending);
  sweep([...sliders], values[output]);
}

function sweep(queue, value) {
  const deadline = performance.now() + SLICE_MS;
  while (queue.length && performance.now() < deadline) {
    const slider = queue.shift();
    slider.curve = Array.from({ length: segments + 1 }, (_, j) => {
      const moved = point.with(slider.k, along(slider.input, j / segments));
      return [j / segments, model.one(moved, output)];
    });
  }
  drawCurves(value);
  pending = queue.length ? setTimeout(sweep, 0, queue, value) : null;
}

// The largest difference from Python's results, in standard deviations.
function disagreement() {
  const gaps = data.checks.flatMap((check) =>
    model.all(check.point).map((value, k) => Math.abs(value - arrays[check.values][k]) / scales[k]),
  );
  return Math.max(...gaps);
}

const sliders = data.ranking.filter((k) => data.inputs[k].low < data.inputs[k].high).map(makeSlider);
const predictions = data.choices.map(makePrediction);
const segments = sliders.length === 1 ? 300 : sliders.length > 12 ? 24 : 60;
const profile = data.field && makeProfile(document.getElementById("profile"));
document.getElementById("sliders").className = sliders.length === 1 ? "single" : sliders.length > 12 ? "many" : "";
document.getElementById("reset").addEventListener("click", () => {
  Object.assign(point, start);
  update();
});

const gap = disagreement();
Object.assign(document.getElementById("agreement"), {
  className: gap < 1e-4 ? "" : "note",
  textContent: `At ${data.checks.length} check points the browser's results ` +
    (gap === 0 ? "equal Python's." : `differ from Python's by ${gap.toExponential(0)} standard deviations.`),
});
update();
