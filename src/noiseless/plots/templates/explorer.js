// The explorer. The boxes of the inputs hold the point, so what is shown is what is evaluated.

const data = JSON.parse(document.getElementById("model").textContent);
const model = new Model(data);
const [least, most, scales] = [data.least, data.most, data.scale].map((k) => model.arrays[k]);
const [explorer, chooser] = ["explorer", "output"].map((id) => document.getElementById(id));

const SLICE_MS = 12; // of work between chances for the browser to paint
const PROMPT_MS = 150; // if the charts take longer, their curves are drawn ahead of their bands
const LETTERS = 21; // that fit along the narrowest chart
const MOST_SEPARATE = 24; // whole numbers that are drawn as dots
let pending = null; // the timer of the work that is still to do
let isPrepared = false; // to give intervals
let bandsMs = 0; // how long the charts last took

function say(id, text) {
  document.getElementById(id).textContent = text;
}

// A list shows its choice on one line, and clips it. So it is unseen, and lies over a face that wraps.
function showChoice(list) {
  list.previousElementSibling.textContent = list.selectedOptions[0]?.text;
}

// One input: a box to type in or a list of levels, a chart, and a slider.
class Control {
  constructor(k) {
    const input = (this.input = data.inputs[k]), { name, levels, sizes, marks, key, low, high } = input;
    this.card = element(document.getElementById("controls"), "div", { className: "control" });
    const label = element(this.card, "label");
    element(label, "span", { textContent: name });
    const holder = levels.length ? element(label, "div", { className: "choice" }) : label;
    if (levels.length) element(holder, "div").setAttribute("aria-hidden", true);
    this.box = element(holder, levels.length ? "select" : "input", { id: `input-${k}`, autocomplete: "off" });
    this.box.addEventListener(levels.length ? "change" : "input", update);
    levels.forEach((level, code) => this.box.add(new Option(level, code)));
    this.k = k;
    if (levels.length) {
      this.scale = { low: -0.5, high: levels.length - 0.5 };
      this.stops = indices(levels.length);
      this.chart = new Chart(this.card, marks.map((mark, code) => [position(this.scale, code), mark]), true);
    } else if (low < high) {
      const count = data.ranking.length === 1 ? 300 : data.ranking.length > 12 ? 24 : 60;
      this.scale = input;
      this.stops = sizes.length ? sizes : [...new Set(indices(count + 1).map((j) => this.valueAt(j / count)))];
      const isSeparate = (input.whole || sizes.length > 0) && this.stops.length <= MOST_SEPARATE;
      this.chart = new Chart(this.card, ticks(input, 4, LETTERS), isSeparate);
      this.addSlider();
    }
    if (key) element(this.card, "div", { className: "caption", textContent: key });
  }

  addSlider() {
    const { name, sizes, moves, whole, log, low, high } = this.input;
    const max = sizes.length ? sizes.length - 1 : whole && !log ? Math.min(high - low, 1000) : 1000;
    this.slider = element(this.card, "input", { type: "range", min: 0, max, id: `slider-${this.k}`, autocomplete: "off" });
    this.slider.setAttribute("aria-label", name);
    this.slider.addEventListener("input", () => {
      const stop = this.slider.valueAsNumber, value = sizes[stop] ?? this.valueAt(stop / max);
      const moved = this.moved(controls.map(({ box }) => parsed(box.value)), value);
      for (const [j] of moves) if (Number.isFinite(moved[j])) controls[j].box.value = +moved[j].toPrecision(13);
      this.box.value = value;
      update(this);
    });
  }

  // The point with this input at x, and the other parts of its blend making up the difference.
  moved(point, x) {
    const moved = point.with(this.k, this.wrapped(x));
    for (const [j, rate] of this.input.moves) moved[j] += rate * (x - point[this.k]);
    return moved;
  }

  // A short decimal near this position, which keeps within the range.
  valueAt(t) {
    const { low, high, log, whole } = this.input, x = along(this.input, t);
    const place = whole ? 0 : order(log ? x * Math.log(high / low) : high - low) - 3;
    const count = Math.round(x / 10 ** place);
    return [0, 1, -1].map((step) => decimal(count + step, place)).find((y) => low <= y && y <= high) ?? x;
  }

  // An angle is brought into its turn.
  wrapped(x) {
    const [first, last] = this.input.turn ?? [-Infinity, Infinity], period = last - first;
    return x < first || x >= last ? first + ((((x - first) % period) + period) % period) : x;
  }

  read(isDragged) {
    const typed = parsed(this.box.value);
    this.box.setAttribute("aria-invalid", Number.isNaN(typed));
    if (this.input.levels.length) showChoice(this.box);
    this.box.style.setProperty("--letters", this.box.value.length);
    this.t = this.chart && position(this.scale, typed === this.input.high ? typed : this.wrapped(typed));
    if (this.slider && !Number.isNaN(typed)) {
      const { sizes } = this.input, below = sizes.filter((size) => size < typed).length;
      if (!isDragged) this.slider.value = sizes.length ? below : Math.min(Math.max(this.t || 0, 0), 1) * this.slider.max;
      this.slider.setAttribute("aria-valuetext", this.box.value);
    }
    return this.wrapped(typed);
  }
}

// An output at the model's present point. An approximate interval is not known outside the runs.
function sample(output, outside, hasBand) {
  const value = model.value.at(output), isKnown = hasBand && (data.exact || !outside);
  return { value, outside, low: isKnown ? model.low.at(output) : NaN, high: isKnown ? model.high.at(output) : NaN };
}

function show(results, output) {
  const texts = ({ value, low, high }) => (isPrepared ? withInterval(value, low, high) : [withInterval(value)[0], "…", "…"]);
  const [value, low, high] = results[output] ? texts(results[output]) : ["", "", ""];
  Object.entries({ value, low, high }).forEach(([id, text]) => say(id, text));
  rows.forEach((row, place) => {
    const k = data.rows[place];
    (results[k] ? texts(results[k]) : ["", "", ""]).forEach((text, j) => (row.cells[j + 1].textContent = text));
    row.setAttribute("aria-current", k === output);
  });
  for (const { chart, slider, places, first } of profiles) {
    const own = (all) => all.slice(first, first + places.length);
    const samples = own(results).map((each, j) => ({ ...each, t: places[j] }));
    chart.draw(samples, samples[output - first] ?? {}, scaleFor(samples, Math.min(...own(least)), Math.max(...own(most))));
    slider.value = output - first;
    slider.setAttribute("aria-valuetext", data.outputs[first + slider.valueAsNumber]);
  }
}

// The prediction comes first. Intervals and curves follow a little at a time, so that a large model
// never makes a slider stick.
function* work(point, output) {
  const missing = data.inputs.find((_, k) => Number.isNaN(point[k]));
  const outside = !missing && model.isOutside(point);
  Object.assign(explorer.dataset, { outside, missing: Boolean(missing) });
  say("missing", missing ? `Type a number for ${missing.name}, such as ${missing.start}.` : "");
  if (missing) return show([], output);

  const predict = () => {
    model.at(point);
    const results = data.outputs.map((_, k) => sample(k, outside, isPrepared));
    show(results, output);
    return results[output];
  };
  if (!isPrepared || bandsMs > PROMPT_MS) yield* sweep(point, output, predict(), false);
  if (!isPrepared) {
    yield* model.prepare();
    isPrepared = true;
    reportAgreement();
  }
  const started = performance.now();
  yield* sweep(point, output, predict(), true);
  bandsMs = performance.now() - started;
}

// Draws every input's chart, all on one scale.
function* sweep(point, output, result, hasBand) {
  const charted = ranked.filter((control) => control.chart), curves = charted.map(() => []);
  for (const [j, control] of charted.entries()) {
    for (const x of control.stops) {
      yield;
      const moved = control.moved(point, x);
      model.at(moved);
      curves[j].push({ t: position(control.scale, x), ...sample(output, model.isOutside(moved), hasBand) });
    }
  }
  const scale = scaleFor([result, ...curves.flat()], least[output], most[output]);
  charted.forEach(({ chart, t }, j) => chart.draw(curves[j], { ...result, t }, scale));
}

function update(dragged) {
  showChoice(chooser);
  const job = work(controls.map((control) => control.read(control === dragged)), chooser.selectedIndex);
  const resume = () => {
    const deadline = performance.now() + SLICE_MS;
    let isDone = false;
    while (!isDone && performance.now() < deadline) isDone = job.next().done;
    pending = isDone ? null : setTimeout(resume);
    explorer.setAttribute("aria-busy", !isDone);
  };
  clearTimeout(pending);
  resume();
}

// In the browser's history, so that Back and Reload return to the same point.
function remember() {
  history.replaceState({ texts: controls.map(({ box }) => box.value), output: chooser.selectedIndex }, "");
}

function moveTo(texts, output = chooser.selectedIndex) {
  controls.forEach(({ box }, k) => (box.value = texts[k]));
  chooser.selectedIndex = output;
  update();
  remember();
}

function choose(output) {
  moveTo(controls.map(({ box }) => box.value), output);
}

function reportAgreement() {
  let [gap, stretch] = [0, 0];
  for (const check of data.checks) {
    const [values, widths] = [check.values, check.widths].map((k) => model.arrays[k]);
    model.at(check.point).value.all().forEach((value, k) => {
      gap = Math.max(gap, Math.abs(value - values[k]) / scales[k]);
      // The narrowest intervals are a few roundings wide, and cannot agree more closely than that.
      const excess = Math.abs(model.high.at(k) - model.low.at(k) - widths[k]) - 1e-15 * Math.abs(value);
      if (data.exact && excess > 0) stretch = Math.max(stretch, excess / widths[k]);
    });
  }
  const figure = (x) => x.toExponential(1).replace(/e(.)(\d)$/, (_, sign, digit) => `e${sign}0${digit}`).replace("-", "\u2011");
  document.getElementById("agreement").className = gap < 1e-4 && stretch < 0.1 ? "" : "note";
  const intervals = data.exact ? `, and its intervals ${stretch ? `by ${figure(stretch)} of their width` : "only by rounding"}` : "";
  say("agreement", `At ${data.checks.length} check points its predictions differ from Python's ` +
    `${gap === 0 ? "in no digit" : `by ${figure(gap)} standard deviations`}${intervals}.`);
}

function makeRow(k) {
  const row = document.querySelector("#predictions tbody").insertRow();
  const button = element(element(row, "td", { className: "text" }), "button", { type: "button", textContent: data.outputs[k] });
  button.addEventListener("click", () => choose(k));
  for (const heading of document.querySelectorAll("#predictions th:not(.text)")) row.insertCell().dataset.heading = heading.textContent;
  return row;
}

// Some outputs as a curve. A slider, or a click, picks one to read.
function makeProfile({ name, caption, log, first, values }) {
  const card = element(document.getElementById("profile"), "div", { className: "profile" });
  const scale = { low: values[0], high: values.at(-1), log }, places = values.map((x) => position(scale, x));
  if (name) element(card, "div", { className: "name", textContent: name });
  const chart = new Chart(card, ticks(scale, 5, 1.6 * LETTERS));
  const slider = element(card, "input", { type: "range", min: 0, max: values.length - 1, autocomplete: "off" });
  element(card, "div", { className: "caption", textContent: caption });
  slider.setAttribute("aria-label", caption);
  slider.addEventListener("input", () => {
    chooser.selectedIndex = first + slider.valueAsNumber;
    update();
  });
  chart.box.addEventListener("click", ({ clientX }) => {
    const { left, width } = chart.box.getBoundingClientRect();
    const gaps = places.map((t) => Math.abs(t - (clientX - left) / width));
    choose(first + gaps.indexOf(Math.min(...gaps)));
  });
  return { chart, slider, places, first };
}

const ranked = data.ranking.map((k) => new Control(k)), controls = ranked.toSorted((a, b) => a.k - b.k);
const rows = data.rows.map(makeRow), profiles = data.curves.map(makeProfile);
const start = data.inputs.map((input) => input.start);
data.outputs.forEach((name) => chooser.add(new Option(name)));
chooser.disabled = data.outputs.length === 1;

chooser.addEventListener("change", update);
explorer.addEventListener("change", remember);
document.getElementById("reset").addEventListener("click", () => moveTo(start));
for (const link of document.querySelectorAll("[data-point]")) {
  link.addEventListener("click", () => {
    const output = data.outputs.indexOf(link.dataset.output);
    moveTo(JSON.parse(link.dataset.point), output < 0 ? undefined : output);
    explorer.scrollIntoView();
    explorer.querySelector("h2").focus({ preventScroll: true });
  });
}
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((each) => (each.open = true)));

const saved = history.state?.texts?.length === start.length && history.state.output < data.outputs.length && history.state;
moveTo(saved ? saved.texts : start, saved ? saved.output : data.first);
