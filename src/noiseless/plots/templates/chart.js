// A curve with its band. Names reach the page only as text, never as markup.

function element(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// Neighbouring items that pass the test, each stretch as an array.
function stretches(items, test) {
  const found = [[]];
  for (const item of items) test(item) ? found.at(-1).push(item) : found.push([]);
  return found.filter((stretch) => stretch.length);
}

class Chart {
  // `marks` are the abscissa's ticks. Samples that are `separate` are not joined.
  constructor(parent, marks, separate = false) {
    this.box = element(parent, "div", { className: "chart" });
    const paths = ["outside", "grid", "band", "bars", "curve", "curve extrapolated", "dot"];
    this.box.innerHTML = `<svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
      ${paths.map((name) => `<path class="${name}"/>`).join("")}</svg>`;
    this.box.classList.toggle("separate", separate);
    [this.paths, this.separate] = [this.box.querySelectorAll("path"), separate];
    this.heights = element(this.box, "div", { className: "heights" });
    const row = element(this.box, "div", { className: "marks" });
    for (const [t, textContent] of marks) element(row, "span", { textContent }).style.setProperty("--t", t);
  }

  // A sample has a position `t`, a `value`, perhaps `low` and `high`, and whether it is `outside`.
  draw(samples, chosen, scale) {
    const y = (value) => 100 - 100 * Math.min(Math.max(position(scale, value), 0), 1);
    const line = (some, key) => some.map((each) => `${100 * each.t} ${y(each[key])}`).join("L");
    const known = samples.filter((each) => Number.isFinite(each.value)).map((each, j) => ({ ...each, j }));
    const pieces = (test) => (this.separate ? known.filter(test).map((each) => [each]) : stretches(known, test));
    const bounded = pieces((each) => each.low <= each.high), beyond = pieces((each) => each.outside);
    // An extrapolated stretch reaches to the samples on each side, so that the curve has no gap.
    const joined = (some) => (this.separate ? some : known.slice(Math.max(some[0].j - 1, 0), some.at(-1).j + 2));
    const midway = (each, side) => (known[each.j + side] ? 50 * (each.t + known[each.j + side].t) : 50 + 50 * side);
    const levels = ticks(scale, 4);
    const shapes = [
      beyond.map((some) => `M${midway(some[0], -1)} 0V100H${midway(some.at(-1), 1)}V0Z`),
      levels.map(([t]) => `M0 ${100 - 100 * t}H100`),
      bounded.map((some) => `M${line(some, "low")}L${line(some.toReversed(), "high")}Z`),
      this.separate ? bounded.map((some) => `M${line(some, "low")}L${line(some, "high")}`) : [],
      pieces((each) => !each.outside).map((some) => `M${line(some, "value")}h0`),
      beyond.map((some) => `M${line(joined(some), "value")}h0`),
      Number.isFinite(chosen.value) && chosen.t >= 0 && chosen.t <= 1 ? [`M${line([chosen], "value")}h0`] : [],
    ];
    shapes.forEach((parts, k) => this.paths[k].setAttribute("d", parts.join("")));
    this.heights.replaceChildren();
    for (const [t, textContent] of levels) element(this.heights, "span", { textContent }).style.bottom = `${100 * t}%`;
    this.box.parentElement.style.setProperty("--gutter", `${0.7 + 0.45 * Math.max(3, ...levels.map(([, text]) => text.length))}rem`);
  }
}

// From `low` to `high`, and further to hold the samples. A band may stretch it only so far.
function scaleFor(samples, low, high) {
  const hold = (scale, x) => (Number.isFinite(x) ? { low: Math.min(scale.low, x), high: Math.max(scale.high, x) } : scale);
  const curves = samples.map((each) => each.value).reduce(hold, { low, high }), room = (curves.high - curves.low) / 2;
  const ends = samples.flatMap((each) => [Math.max(each.low, curves.low - room), Math.min(each.high, curves.high + room)]);
  return ends.reduce(hold, curves);
}
