// Evaluates the model that packing.py packed.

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

const MOST_PATCHES = 200; // whose formulas are kept

// Offset i plus row i of the weights times a formula's values at the centres, in double-double.
function weightedSum(step, arrays, i, { hi, lo, stride }) {
  const [weights, weightsLo, offset, offsetLo] = [...step.weights, ...step.offset].map((k) => arrays[k]);
  const size = weights.length / offset.length;
  let total = offset[i], totalLo = offsetLo[i];
  for (let n = 0, at = i * size; n < size; n++, at++) {
    multiply(weights[at], weightsLo[at], hi[n * stride], lo ? lo[n * stride] : 0);
    add(total, totalLo, wide[0], wide[1]);
    total = wide[0];
    totalLo = wide[1];
  }
  return total;
}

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

  Affine: ({ matrix, offset }, [source], arrays) => (i) =>
    source.all().reduce((sum, value, r) => sum + value * arrays[matrix][i * source.width + r], arrays[offset][i]),

  Segments: ({ knots, heights, slopes, width }, [source], arrays) => (i) => {
    const t = source.at(0), piece = Math.max(arrays[knots].findLastIndex((knot) => knot <= t), 0);
    return arrays[heights][piece * width + i] + arrays[slopes][piece * width + i] * (t - arrays[knots][piece]);
  },

  CentreSum(step, [source], arrays) {
    const formula = new Formula(step.nodes, step.centres.map((k) => arrays[k]), step.wide);
    return (i) => weightedSum(step, arrays, i, formula.at(source.all()));
  },

  Blend(step, [source], arrays, model) {
    const size = arrays[step.members].length / step.choices.length, patches = new Map();
    const patch = (cell) => {
      if (patches.size > MOST_PATCHES) patches.clear();
      if (!patches.has(cell)) {
        const members = arrays[step.members].subarray(cell * size, (cell + 1) * size);
        const centres = step.centres.map((k) => members.map((n) => arrays[k][n]));
        patches.set(cell, new Formula(step.formulas[step.choices[cell]], centres, true));
      }
      return weightedSum(step, arrays, cell, patches.get(cell).at(source.all()));
    };
    return () => {
      const shares = model.steps[step.shares].all(), whole = shares.reduce((a, b) => a + b);
      return shares.reduce((sum, share, cell) => (share ? sum + (share / whole) * patch(cell) : sum), 0);
    };
  },

  Unexplained(step, [source], arrays, model) {
    const system = new System(step, arrays);
    model.systems.push(system);
    return () => system.variance(source.all());
  },

  Nearest({ points, table, count, width }, [source], arrays, model) {
    const size = width / count - 1, squares = new Float64Array(arrays[points].length / source.width);
    let found, time;
    const search = (t, coordinates) => {
      squares.fill(0);
      for (let n = 0, at = 0; n < squares.length; n++) {
        for (let k = 0; k < t.length; k++, at++) squares[n] += (t[k] - coordinates[at]) ** 2;
      }
      return indices(count).map(() => {
        let best = 0;
        for (let n = 1; n < squares.length; n++) if (squares[n] < squares[best]) best = n;
        const distance = Math.sqrt(squares[best]);
        squares[best] = Infinity;
        return [best, distance];
      });
    };
    return (i) => {
      if (time !== model.clock) [found, time] = [search(source.all(), arrays[points]), model.clock];
      const [row, distance] = found[Math.floor(i / (size + 1))], column = i % (size + 1);
      return column ? arrays[table][row * size + column - 1] : distance;
    };
  },
};

// A column is computed when it is first read at a point, so one output costs only what it needs.
class Model {
  constructor(data) {
    this.arrays = data.arrays.map(decode);
    [this.steps, this.systems, this.clock] = [[], [], 0];
    for (const step of data.steps) {
      const column = COLUMNS[step.kind](step, step.sources.map((k) => this.steps[k]), this.arrays, this);
      const values = new Float64Array(step.width), times = new Float64Array(step.width);
      const at = (i) => {
        if (times[i] !== this.clock) [values[i], times[i]] = [column(i), this.clock];
        return values[i];
      };
      const every = indices(step.width);
      this.steps.push({ width: step.width, at, all: () => every.map(at) });
    }
    [this.value, this.low, this.high] = [data.value, data.low, data.high].map((k) => this.steps[k]);
    this.coordinates = data.region.coordinates.map((nodes) => new Formula(nodes));
    this.exclusions = data.region.exclusions.map((each) => ({ ...each, formula: new Formula(each.nodes) }));
  }

  // Must be run to its end before `low` or `high` is read. It can be left, and begun again.
  *prepare() {
    for (const system of this.systems) yield* system.factor();
  }

  // `value`, `low` and `high` are then read at this point.
  at(point) {
    this.point = point;
    this.clock++;
    return this;
  }

  isOutside(point) {
    const u = this.coordinates.map((formula) => formula.at(point).hi[0]);
    return this.exclusions.some(({ formula, columns, parameters }) =>
      columns.some((row, j) => formula.at([...row.map((k) => u[k]), ...parameters[j]]).hi[0] > 0));
  }
}
