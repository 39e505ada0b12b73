// The variance that a kernel's linear system leaves at a point, as in expansions/system.py.
//
// The page holds only the rows, and the Cholesky factor is made here. A vector is a pair of arrays,
// `hi` and `lo`, of which float64 leaves the second at zero.

const zeros = (length) => ({ hi: new Float64Array(length), lo: new Float64Array(length) });

// Each leaves in `wide` a number less the inner product of the first `count` entries of a and b.
function lessPlain(hi, lo, a, b, count) {
  const p = a.hi, q = b.hi;
  let sum = 0;
  for (let n = 0; n < count; n++) sum += p[n] * q[n];
  renormalise(hi - sum, 0);
}

// `multiply` and `add`, written out: this loop is nearly all of the work.
function lessWide(hi, lo, a, b, count) {
  const p = a.hi, pLo = a.lo, q = b.hi, qLo = b.lo;
  for (let n = 0; n < count; n++) {
    const x = p[n], s = 134217729 * x, x1 = s - (s - x), x2 = x - x1;
    const y = q[n], t = 134217729 * y, y1 = t - (t - y), y2 = y - y1;
    const product = x * y, rest = x1 * y1 - product + x1 * y2 + x2 * y1 + x2 * y2 + (x * qLo[n] + pLo[n] * y);
    const sum = hi - product, v = sum - hi, error = hi - (sum - v) - (product + v) + (lo - rest);
    hi = sum + error;
    lo = error - (hi - sum);
  }
  renormalise(hi, lo);
}

class System {
  constructor(step, arrays) {
    this.columns = step.rows.map((k) => arrays[k]);
    this.ridge = arrays[step.ridge];
    this.trend = arrays[step.trend];
    this.cross = new Formula(step.nodes, this.columns, step.wide);
    this.prior = new Formula(step.nodes.map(([op, ...rest]) => [op === "y" ? "x" : op, ...rest]), [], step.wide);
    this.less = step.wide ? lessWide : lessPlain;
    this.lower = [];
  }

  // L^-1 b, for as much of L as there is, in a vector of this length.
  whiten({ hi, lo, stride }, length = this.lower.length) {
    const white = zeros(length);
    this.lower.forEach((row, i) => {
      if (!(row.hi[i] > 0)) return; // a row that the earlier ones explain, to rounding
      this.less(hi[i * stride], lo ? lo[i * stride] : 0, row, white, i);
      divide(wide[0], wide[1], row.hi[i], row.lo[i]);
      white.hi[i] = wide[0];
      white.lo[i] = wide[1];
    });
    return white;
  }

  // Leaves in `wide` the prior variance of a row, plus a ridge, less the squares of `white`.
  remainder(row, ridge, white) {
    const { hi, lo } = this.prior.at(row);
    add(hi[0], lo ? lo[0] : 0, ridge, 0);
    this.less(wide[0], wide[1], white, white, this.lower.length);
  }

  *factor() {
    for (let i = this.lower.length; i < this.ridge.length; i++) {
      const row = this.columns.map((column) => column[i]), white = this.whiten(this.cross.at(row), i + 1);
      this.remainder(row, this.ridge[i], white);
      sqrt(wide[0], wide[1]);
      if (wide[0] > 0) [white.hi[i], white.lo[i]] = wide;
      this.lower.push(white);
      yield;
    }
    this.ones ??= this.trend && this.whiten({ hi: this.trend, stride: 1 });
  }

  variance(row) {
    const white = this.whiten(this.cross.at(row)), size = this.lower.length;
    this.remainder(row, 0, white);
    const left = wide[0];
    if (!this.ones) return Math.max(left, 0);
    this.less(1, 0, white, this.ones, size);
    const drift = wide[0]; // the price of not knowing the constant
    this.less(0, 0, this.ones, this.ones, size);
    return Math.max(left - drift * drift / wide[0], 0);
  }
}
