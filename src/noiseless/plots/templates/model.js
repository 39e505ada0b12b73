// Evaluates the model that explorer.py packed.

function decode(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const view = new DataView(bytes.buffer);
  return Float64Array.from({ length: bytes.length / 8 }, (_, k) => view.getFloat64(8 * k, true));
}

// A formula of a point and of every centre, if it has any. Each node keeps its value at all
// centres, so when one input moves, only the nodes that depend on it are done again.
class Formula {
  constructor(nodes, centres = [], isWide = false) {
    this.nodes = [];
    for (const [op, ...rest] of nodes) {
      const isLeaf = ["constant", "x", "y"].includes(op), number = Number(rest[0]);
      const operands = isLeaf ? [] : rest.map((k) => this.nodes[k]);
      const stride = op === "y" || operands.some((operand) => operand.stride) ? 1 : 0;
      const hi = op === "y" ? centres[number] : new Float64Array(stride ? centres[0].length : 1);
      const lo = isWide ? new Float64Array(hi.length) : null;
      if (op === "constant") hi[0] = number;
      this.nodes.push({ op, operands, stride, hi, lo, input: number, changed: 0 });
    }
    this.leaves = this.nodes.filter((node) => node.op === "x");
    this.inner = this.nodes.filter((node) => node.operands.length);
    this.clock = 0;
  }

  // The last node, at this point.
  at(point) {
    const now = ++this.clock, first = now === 1;
    for (const leaf of this.leaves) {
      if (leaf.hi[0] !== point[leaf.input]) leaf.changed = now;
      leaf.hi[0] = point[leaf.input];
    }
    for (const node of this.inner) {
      if (first || node.operands.some((operand) => operand.changed === now)) {
        this.run(node);
        node.changed = now;
      }
    }
    return this.nodes.at(-1);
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
}

const indices = (count) => [...Array(count).keys()];

// For each kind of step, what makes the function from a column's number to its value.
const COLUMNS = {
  Inputs: (step, sources, arrays, model) => (i) => model.point[i],

  Join({ spans }, sources) {
    const homes = spans.flatMap(([start, count], k) => indices(count).map((j) => [sources[k], start + j]));
    return (i) => homes[i][0].at(homes[i][1]);
  },

  Columnwise({ nodes }, sources) {
    const formula = new Formula(nodes);
    return (i) => formula.at(sources.map((source) => source.at(source.width > 1 ? i : 0))).hi[0];
  },

  Linear: ({ matrix, offset }, [source], arrays) => (i) =>
    source.all().reduce((sum, value, r) => sum + value * arrays[matrix][i * source.width + r], arrays[offset][i]),

  Segments: ({ knots, heights, slopes, width }, [source], arrays) => (i) => {
    const t = source.at(0), piece = Math.max(arrays[knots].findLastIndex((knot) => knot <= t), 0);
    return arrays[heights][piece * width + i] + arrays[slopes][piece * width + i] * (t - arrays[knots][piece]);
  },

  CentreSum(step, [source], arrays) {
    const [centres, [weights, weightsLo], [offset, offsetLo]] =
      [step.centres, step.weights, step.offset].map((places) => places.map((k) => arrays[k]));
    const formula = new Formula(step.nodes, centres, step.wide), size = weights.length / step.width;
    return (i) => {
      const { hi, lo, stride } = formula.at(source.all());
      let total = offset[i], totalLo = offsetLo[i];
      for (let n = 0, at = i * size; n < size; n++, at++) {
        multiply(weights[at], weightsLo[at], hi[n * stride], lo ? lo[n * stride] : 0);
        add(total, totalLo, wide[0], wide[1]);
        total = wide[0];
        totalLo = wide[1];
      }
      return total;
    };
  },
};

// A column is computed when it is first read at a point, so one output costs only what it needs.
class Model {
  constructor(packed, arrays) {
    this.steps = [];
    for (const step of packed) {
      const column = COLUMNS[step.kind](step, step.sources.map((k) => this.steps[k]), arrays, this);
      const known = new Map(), at = (i) => known.get(i) ?? known.set(i, column(i)).get(i);
      this.steps.push({ width: step.width, known, at, all: () => indices(step.width).map(at) });
    }
  }

  // The last step, at this point.
  at(point) {
    this.point = point;
    for (const step of this.steps) step.known.clear();
    return this.steps.at(-1);
  }

  all(point) {
    return this.at(point).all();
  }

  one(point, output) {
    return this.at(point).at(output);
  }
}
