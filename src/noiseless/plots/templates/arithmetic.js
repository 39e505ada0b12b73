// The operations of a formula, in float64 and in double-double.
//
// A double-double function takes each operand as its high and low halves. It leaves its result in
// `wide`, because returning a pair would allocate in the innermost loop.

const wide = new Float64Array(2);
const LN2 = [0.6931471805599453, 2.3190468138462996e-17];
const TWO_PI = [6.283185307179586, 2.4492935982947064e-16];
const HALF_PI = [TWO_PI[0] / 4, TWO_PI[1] / 4];

function renormalise(hi, lo) {
  const sum = hi + lo;
  wide[1] = lo - (sum - hi);
  wide[0] = sum;
}

function add(a, aLo, b, bLo) {
  const hi = a + b, v = hi - a;
  renormalise(hi, a - (hi - v) + (b - v) + aLo + bLo);
}

// JavaScript has no fused multiply-add, so each factor is split into halves of 26 bits (Dekker).
function multiply(a, aLo, b, bLo) {
  const s = 134217729 * a, a1 = s - (s - a), a2 = a - a1;
  const t = 134217729 * b, b1 = t - (t - b), b2 = b - b1;
  const hi = a * b;
  renormalise(hi, a1 * b1 - hi + a1 * b2 + a2 * b1 + a2 * b2 + (a * bLo + aLo * b));
}

function divide(a, aLo, b, bLo) {
  const guess = a / b;
  multiply(-guess, 0, b, bLo);
  add(a, aLo, wide[0], wide[1]);
  renormalise(guess, wide[0] / b);
}

function sqrt(a, aLo) {
  const guess = Math.sqrt(a);
  multiply(-guess, 0, guess, 0);
  add(a, aLo, wide[0], wide[1]);
  renormalise(guess, guess === 0 ? 0 : wide[0] / (2 * guess));
}

const INVERSE_FACTORIALS = [[1, 0]];
for (let k = 1; k < 48; k++) {
  divide(...INVERSE_FACTORIALS[k - 1], k, 0);
  INVERSE_FACTORIALS.push([wide[0], wide[1]]);
}

// The sum of x^j / (first + j * step)! over `terms` values of j, by Horner's rule.
function taylor(x, xLo, first, step, terms) {
  wide[0] = wide[1] = 0;
  for (let j = terms - 1; j >= 0; j--) {
    const coefficient = INVERSE_FACTORIALS[first + j * step];
    multiply(wide[0], wide[1], x, xLo);
    add(wide[0], wide[1], coefficient[0], coefficient[1]);
  }
}

function exp(a, aLo) {
  if (!(Math.abs(a) < 690)) return renormalise(Math.exp(a), 0);
  const power = Math.round(a / LN2[0]);
  multiply(-power, 0, LN2[0], LN2[1]);
  add(a, aLo, wide[0], wide[1]);
  taylor(wide[0], wide[1], 0, 1, 24);
  const scale = 2 ** power;
  wide[0] *= scale;
  wide[1] *= scale;
}

// With a = e^guess (1 + t), what the guess lacks is t - t^2 / 2.
function log(a, aLo) {
  const guess = Math.log(a);
  exp(-guess, 0);
  multiply(wide[0], wide[1], a, aLo);
  add(wide[0], wide[1], -1, 0);
  add(guess, 0, wide[0], wide[1] - wide[0] * wide[0] / 2);
}

function cos(a, aLo) {
  multiply(-Math.round(a / TWO_PI[0]), 0, TWO_PI[0], TWO_PI[1]);
  add(a, aLo, wide[0], wide[1]);
  multiply(-wide[0], -wide[1], wide[0], wide[1]);
  taylor(wide[0], wide[1], 0, 2, 24);
}

function sin(a, aLo) {
  add(a, aLo, -HALF_PI[0], -HALF_PI[1]);
  cos(wide[0], wide[1]);
}

const WIDE = {
  add, multiply, divide, sqrt, exp, log, sin, cos,
  subtract: (a, aLo, b, bLo) => add(a, aLo, -b, -bLo),
};

// Each fills `out` from whole arrays. An operand with one value for all centres has stride 0.
// The loops are written out so that the engine can inline the operation in each.
const PLAIN = {
  add(out, a, i, b, j) { for (let n = 0; n < out.length; n++) out[n] = a[n * i] + b[n * j]; },
  subtract(out, a, i, b, j) { for (let n = 0; n < out.length; n++) out[n] = a[n * i] - b[n * j]; },
  multiply(out, a, i, b, j) { for (let n = 0; n < out.length; n++) out[n] = a[n * i] * b[n * j]; },
  divide(out, a, i, b, j) { for (let n = 0; n < out.length; n++) out[n] = a[n * i] / b[n * j]; },
  sqrt(out, a) { for (let n = 0; n < out.length; n++) out[n] = Math.sqrt(a[n]); },
  exp(out, a) { for (let n = 0; n < out.length; n++) out[n] = Math.exp(a[n]); },
  log(out, a) { for (let n = 0; n < out.length; n++) out[n] = Math.log(a[n]); },
  sin(out, a) { for (let n = 0; n < out.length; n++) out[n] = Math.sin(a[n]); },
  cos(out, a) { for (let n = 0; n < out.length; n++) out[n] = Math.cos(a[n]); },
};
