// Numbers as people write them.

// The power of ten of the leading digit.
const order = (x) => Math.floor(Math.log10(Math.abs(x)));

// Down to the digit worth 10^place. An exponent is used only for the very small or large.
function written(value, place) {
  if (!Number.isFinite(value)) return "unknown";
  if (value === 0) return "0";
  const digits = Math.min(Math.max(order(value) - place, 0), 14);
  if (order(value) < -5 || order(value) > 11) return value.toExponential(digits);
  return value.toFixed(Math.max(digits - order(value), 0));
}

// A prediction and the ends of its interval, to two digits of the interval's reach.
// A wide interval must not hide the prediction, so each number keeps three digits of its own.
function withInterval(value, low, high) {
  const reach = (high - low) / 2, place = Number.isFinite(reach) ? order(reach) - 1 : order(value) - 5;
  return [value, low, high].map((x) => written(x, Math.min(place, order(x) - 2)));
}

// NaN unless the whole text is one number, so that "1,5" is never taken for 1.
function parsed(text) {
  const plain = text.trim().replaceAll("\u2212", "-");
  const value = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(plain) ? Number(plain) : NaN;
  return Number.isFinite(value) ? value : NaN;
}

// The double that the decimal `count` times 10^place stands for, which prints as briefly.
const decimal = (count, place) => Number(`${count}e${place}`);

// A scale runs from `low` to `high`, evenly in the logarithm if `log`. Its positions are 0 to 1.
function along({ low, high, log }, t) {
  return Math.min(log ? low * (high / low) ** t : low + (high - low) * t, high);
}

function position({ low, high, log }, x) {
  if (low === high) return 0.5;
  return log ? Math.log(x / low) / Math.log(high / low) : (x - low) / (high - low);
}

// Round values on a scale, about `count` of them.
function roundValues(scale, count) {
  const low = Math.min(scale.low, scale.high), high = Math.max(scale.low, scale.high);
  let values = [low];
  if (scale.log && high >= 100 * low) {
    const step = Math.ceil(Math.log10(high / low) / count);
    values = indices(count + 2).map((j) => decimal(1, order(low) + j * step));
  } else if (scale.log && high >= 10 * low) {
    values = indices(3).flatMap((j) => [1, 3].map((k) => decimal(k, order(low) + j)));
  } else if (high - low > 1e-12 * Math.abs(high)) {
    const least = Math.max((high - low) / (count + 1), scale.whole ? 1 : 0), place = order(least);
    const isCompass = scale.turn && high - low === 360;
    const step = isCompass ? 9 : [1, 2, 5, 10].find((k) => decimal(k, place) >= least);
    const first = Math.ceil(low / decimal(step, place));
    values = indices(count + 2).map((j) => decimal((first + j) * step, place));
  }
  return values.filter((x) => low <= x && x <= high);
}

// Each as its position and its text. One tick gives no scale, so there are two if there can be.
// They are thinned until they stand apart on an axis that is so many `letters` long.
function ticks(scale, count, letters = Infinity) {
  const text = (x) => (x && (order(x) < -4 || order(x) > 5) ? x.toExponential().replace("+", "") : String(x));
  const values = [count, 2 * count].map((most) => roundValues(scale, most)).find((each) => each[1] !== undefined);
  const all = (values ?? roundValues(scale, count)).map((x) => [position(scale, x), text(+x.toPrecision(13))]);
  const room = 1.5 + Math.max(...all.map(([, each]) => each.length));
  const areApart = (some) => some.every(([t], j) => !j || Math.abs(t - some[j - 1][0]) * letters >= room);
  const thinned = indices(all.length).map((gap) => all.filter((_, j) => j % (gap + 1) === 0));
  return thinned.find((some) => areApart(some) && (some.length > 1 || all.length < 2)) ?? [all[0], all.at(-1)].filter(Boolean);
}
