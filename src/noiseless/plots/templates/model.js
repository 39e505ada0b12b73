// Evaluates the model that explorer.py packed.

function decode(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const view = new DataView(bytes.buffer);
  return Float64Array.from({ length: bytes.length / 8 }, (_, k) => view.getFloat64(8 * k, true));
}

// Outputs that were fitted together. Every step of the formula keeps its value at all centres, so
// when one input moves, only the steps that depend on it are done again.
class Part {
  constructor(packed, arrays) {
    this.wide = packed.wide;
    this.size = packed.size;
    this.unit = packed.unit;
    this.outputs = packed.outputs;
    this.weights = packed.weights.map((k) => arrays[k]);
    this.offset = packed.offset.map((k) => arrays[k]);
    this.modes = arrays[packed.modes];
    this.mean = arrays[packed.mean];
    this.steps = [];
    this.leaves = [];
    for (const [op, ...rest] of packed.steps) {
      const isLeaf = ["constant", "x", "y"].includes(op);
      const operands = isLeaf ? [] : rest.map((k) => this.steps[k]);
      const stride = op === "y" || operands.some((operand) => operand.stride) ? 1 : 0;
      const length = stride ? this.size : 1;
      const hi = op === "y" ? arrays[packed.centres[rest[0]]] : new Float64Array(length);
      const lo = this.wide ? new Float64Array(length) : null;
      const step = { op, operands, stride, hi, lo, input: rest[0], changed: 0 };
      if (op === "constant") hi[0] = rest[0] ?? NaN;
      if (op === "x") this.leaves.push(step);
      this.steps.push(step);
    }
    this.inner = this.steps.filter((step) => step.operands.length);
    this.clock = 0;
  }

  moveTo(point) {
    const now = ++this.clock, first = now === 1;
    for (const leaf of this.leaves) {
      if (leaf.hi[0] !== point[leaf.input]) leaf.changed = now;
      leaf.hi[0] = point[leaf.input];
    }
    for (const step of this.inner) {
      if (first || step.operands.some((operand) => operand.changed === now)) {
        this.run(step);
        step.changed = now;
      }
    }
  }

  run({ op, operands: [a, b = a, c], hi, lo }) {
    if (op === "if_positive") {
      for (let n = 0; n < hi.length; n++) {
        const chosen = a.hi[n * a.stride] > 0 ? b : c;
        hi[n] = chosen.hi[n * chosen.stride];
        if (lo) lo[n] = chosen.lo[n * chosen.stride];
      }
    } else if (lo) {
      const operation = WIDE[op];
      for (let n = 0, i = 0, j = 0; n < hi.length; n++, i += a.stride, j += b.stride) {
        operation(a.hi[i], a.lo[i], b.hi[j], b.lo[j]);
        hi[n] = wide[0];
        lo[n] = wide[1];
      }
    } else {
      PLAIN[op](hi, a.hi, a.stride, b.hi, b.stride);
    }
  }

  // The weighted sum over the centres for one row of the weights.
  sum(row) {
    const { hi, lo, stride } = this.steps.at(-1), [weights, weightsLo] = this.weights;
    let total = this.offset[0][row], totalLo = this.offset[1][row];
    for (let n = 0, at = row * this.size; n < this.size; n++, at++) {
      multiply(weights[at], weightsLo[at], hi[n * stride], lo ? lo[n * stride] : 0);
      add(total, totalLo, wide[0], wide[1]);
      total = wide[0];
      totalLo = wide[1];
    }
    return total;
  }

  // The outputs with these numbers at the point.
  at(point, wanted = [...Array(this.outputs).keys()]) {
    this.moveTo(point);
    const sums = this.modes && this.offset[0].map((_, row) => this.sum(row));
    return wanted.map((k) => {
      const z = sums
        ? sums.reduce((total, sum, r) => total + sum * this.modes[k * sums.length + r], this.mean[k])
        : this.sum(k);
      return this.unit ? this.unit * Math.exp(z) : z;
    });
  }
}

class Model {
  constructor(packed, arrays) {
    this.parts = packed.map((part) => new Part(part, arrays));
    this.homes = this.parts.flatMap((part) => Array.from({ length: part.outputs }, (_, k) => [part, k]));
  }

  all(point) {
    return this.parts.flatMap((part) => part.at(point));
  }

  one(point, output) {
    const [part, k] = this.homes[output];
    return part.at(point, [k])[0];
  }
}
