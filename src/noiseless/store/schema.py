"""The records of a model file. This table is the format; the classes are free to change.

`records` explains the notation. Throughout, n counts runs, d inputs and m outputs. A change to a
name or a field here needs a line in `migrations`.
"""

from typing import Any

from .. import domains, kernels
from ..data import inputs, kinds
from ..data.conditions import Condition
from ..data.distributions import Quantiles, ScipyDistribution
from ..domains.formulas import ConstraintFormula
from ..expansions.composite.chained import Chained, Corrected
from ..expansions.composite.curves import Curves
from ..expansions.composite.embedded import Embedded
from ..expansions.composite.ensemble import Ensemble, Member
from ..expansions.composite.piecewise import Boundary, Piece, Piecewise
from ..expansions.composite.reduced import Compressed, Reduced
from ..expansions.kernel.brownian import BrokenLine
from ..expansions.kernel.hermite import HermiteSum
from ..expansions.kernel.sum import KernelSum
from ..expansions.legendre import LegendreSeries
from ..expansions.network import Network
from ..expansions.partition import Partition, Tree
from ..expansions.patches import Patchwork
from ..expansions.spline import Coordinate, Spline
from ..expansions.transform import Transform
from ..kernels import charts
from ..kernels.structure import Growing
from ..model.error_bars import AtLevels, BetweenLevels, ErrorBars, InFirstGaps, InGaps, LocalScale
from ..model.fitted import Fitted
from ..model.posterior import Damping, Posterior, Stacked
from ..model.predicted import Predicted
from ..model.report import ByLevel, OutputReport, Report
from ..region.scaling import Scaling
from ..runs.runs import Runs
from ..runs.settings import Settings
from . import invariants as rules
from .notation import Record, Schema

_LENGTHS = "finite | list[finite, d]"
_EXPONENT = "finite < 1000"  # the length of a series grows with it

# fmt: off
RECORDS = (
    # The model sees a of the inputs. `counts` holds the number of outputs in each of its parts.
    Record("model", Fitted, "model()", rules.outputs_add_up, rules.used_runs_are_finite,
           runs="runs(n, d, m)", response="stack(d, a, counts)", settings="settings(d, m)",
           report="report(a, counts)", used="bool[n]", held_out="float[n, m]",
           deviations="float[m] > 0"),
    Record("runs", Runs, "runs(n, d, m)", rules.codes_are_levels,
           x="float[n, d]", y="float[n, m]", rows="int[n]", inputs="list[str, d]",
           outputs="list[str, m]", several="bool", named="bool", kinds="list[input(), d]",
           labels="list[str]", gradients="float[n, m, d] | None",
           conditions="list[condition(d)]", turns="finite[n, d] | None"),
    Record("condition", Condition, "condition(d)",
           input="0 <= int < d", switch="0 <= int < d", levels="list[int]", stand_in="finite"),
    Record("settings", Settings, "settings(d, m)",
           kernel="kernel(d) | None", ridge="finite", density="float[...] | None",
           precision="str | None", domain="domain(d) | None", transform="str | list[str, m]",
           bounds="list[float, 2] | list[list[float, 2], m]", effort="str", duplicates="str",
           failed="list[float]", seed="int", cheap="model() | None", inferred="list[0 <= int < d]"),
    Record("report", Report, "report(d, counts)",
           runs="int > 0", inputs="list[str, d]", accounts="list[output_report(d, *counts)]",
           several="bool", notes="list[str]", left_out="list[int]", converged="bool | None"),
    Record("output_report", OutputReport, "output_report(d, m)",
           outputs="list[str, m]", runs="int > 0", error="float[m]", absolute_error="float[m]",
           relative_error="float[m]", held_out_error="float[m]", residual="float[m]",
           typical_error="float[m]", model="str",
           solver="str", precision="str", ridge="float", transform="str",
           limit="str", where="str", importance="float[d] | None", notes="list[str]",
           by_level="list[by_level(m)]"),
    Record("by_level", ByLevel, "by_level(m)",
           input="str", levels="list[str, k]", errors="float[k, m]"),

    Record("stack", Stacked, "stack(d, a, counts)", rules.active_inputs_rise,
           active="0 <= int[a] < d", parts="list[response(a, *counts)]"),
    Record("response", Posterior, "response(d, m)", rules.limits_enclose_something,
           expansion="expansion(d, m)", transform="transform()", error_bars="error_bars(d, m)",
           limits="float[2, d] | None", damping="damping() | None",
           bounds="list[float, 2] | None", conditions="list[condition(d)]"),
    Record("damping", Damping, "damping()", low="finite", high="finite", margin="finite > 0",
           doubt="finite >= 0"),
    Record("error_bars", ErrorBars, "error_bars(d, m)",
           amplitude="float[m] >= 0", floor="float[m] >= 0", noise="finite >= 0",
           usual="finite >= 0", local="local_scale(d) | None", levels="levels(d, m) | None",
           rare="at_levels(d, m) | None", gaps="in_gaps(d, m) | None",
           starts="first_gaps(d, m) | None", steepening="0 <= finite < 1"),
    Record("first_gaps", InFirstGaps, "first_gaps(d, m)",
           inputs="0 <= int[a] < d", widths="finite[a] > 0", sizes="finite[a, m] >= 0"),
    Record("in_gaps", InGaps, "in_gaps(d, m)",
           scaling="scaling(d)", metric="finite[d] > 0", points="finite[n, d]",
           reach="finite >= 0", rates="finite[m] >= 0"),
    Record("at_levels", AtLevels, "at_levels(d, m)",
           inputs="0 <= int[a] < d", codes="int[a]", sizes="finite[a, m] >= 0"),
    Record("local_scale", LocalScale, "local_scale(d)",
           scaling="scaling(d)", metric="finite[d] > 0", points="finite[n, d]",
           squares="finite[n] >= 0"),
    Record("levels", BetweenLevels, "levels(d, m)",
           scaling="scaling(d)", inputs="0 <= int[a] < d", points="finite[n, a]",
           rates="finite[a, m] >= 0", ceiling="finite[m] > 0"),
    Record("scaling", Scaling, "scaling(d)", rules.scaling_has_width,
           low="finite[d]", high="finite[d]", log="bool[d]", poles="finite[d]",
           charts="list[chart(), d] | list[chart(), 0]"),
    Record("transform", Transform, "transform()",
           unit="finite", origin="finite", span="float > 0", odd="bool",
           lowest="float", highest="float"),

    Record("kernel_sum", KernelSum, "expansion(d, m)",
           centres="finite[c, d]", kernel="kernel(d)", weights="finite[m, c] | wide[m, c]",
           offset="finite[m] | wide[m] | None", ridge="finite[c] >= 0"),
    Record("hermite_sum", HermiteSum, "expansion(d, m)", rules.slopes_have_weights,
           centres="finite[c, d]", kernel="kernel(d)", run="0 <= int[s] < c",
           direction="finite[s, d]", weights="finite[m, r] | wide[m, r]",
           offset="finite[m] | wide[m] | None", ridge="finite[r] >= 0"),
    Record("legendre_series", LegendreSeries, "expansion(d, 1)", rules.triangle_is_regular,
           warps="list[warp(), d]", degrees="0 <= int[t, d] < 10000", coefficients="finite[t]",
           triangle="finite[t, t]", further="0 <= int < 10"),
    Record("broken_line", BrokenLine, "expansion(1, m)", rules.knots_rise_from_zero,
           knots="finite[c]", heights="finite[c, m]", slopes="finite[c, m]",
           ridge="finite[c] >= 0"),
    Record("reduced", Reduced, "expansion(d, m)",
           coefficients="expansion(d, r)", modes="finite[r, m]", mean="finite[m]"),
    Record("curves", Curves, "expansion(d, 1)", rules.weights_match_shapes,
           along="0 <= int < d", weights="list[expansion(a, *counts), e]", shapes="spline(c, r)",
           gains="finite[c + 1, e]", misses="finite[c + 1] >= 0"),
    Record("spline", Spline, "spline(c, m)", rules.spline_is_sound,
           coordinate="coordinate()", pieces="finite[c, order, m]", knots="finite[c + 1]"),
    Record("coordinate", Coordinate, "coordinate()", origin="finite", unit="finite > 0",
           log="bool", power="finite > 0"),
    Record("compressed", Compressed, "expansion(d, m)",
           quick="expansion(d, m)", original="expansion(d, m)"),
    Record("ensemble", Ensemble, "expansion(d, 1)", rules.weights_sum_to_one,
           members="list[member(d)]", unit="finite > 0"),
    Record("member", Member, "member(d)",
           expansion="expansion(d, 1)", transform="transform()", weight="finite >= 0",
           chance="finite > 0", amplitude="finite >= 0"),
    Record("piecewise", Piecewise, "expansion(d, 1)", rules.every_pair_has_a_boundary,
           pieces="list[piece(d)]", boundaries="list[boundary(d)]", unit="finite > 0",
           span="finite > 0", bridge="piece(d) | None"),
    Record("piece", Piece, "piece(d)",
           expansion="expansion(d, 1)", transform="transform()", amplitude="finite >= 0",
           noise="finite >= 0"),
    Record("boundary", Boundary, "boundary(d)",
           side="expansion(d, 1)", scaling="finite > 0", width="finite > 0", crease="finite"),
    Record("network", Network, "expansion(d, 1)", rules.layers_connect,
           warps="list[warp(), d]", bends="finite[d]", layers="list[finite[...]]",
           activations="list[str]", eigenvalues="finite[e] > 0"),
    Record("chained", Chained, "expansion(d, 1)",
           source="expansion(d, 1)", outer="expansion(d + 1, 1)", gain="finite >= 0"),
    Record("corrected", Corrected, "expansion(d, m)",
           source="expansion(d, m)", difference="expansion(d, m)", factor="finite"),
    Record("predicted", Predicted, "expansion(d, m)",
           matrix="finite[d, a]", offset="finite[a]", posterior="response(a, k)",
           outputs="0 <= int[m] < k", unit="finite > 0"),
    Record("embedded", Embedded, "expansion(d, 1)", rules.coordinates_match,
           charts="list[chart(), d]", inner="expansion(e, 1)"),
    Record("patchwork", Patchwork, "expansion(d, 1)", rules.patches_have_reach,
           partition="partition(d, cells)", origin="finite[d]", scale="finite[d] > 0",
           centres="finite[c, d]", members="0 <= int[cells, size] < c",
           kernels="list[kernel(d), k]", choices="0 <= int[cells] < k",
           weights="wide[cells, size]", offsets="wide[cells]", accuracy="finite[cells, 3] >= 0"),
    Record("partition", Partition, "partition(d, cells)",
           tree="tree(d, cells)", margins="finite[cells] > 0"),
    Record("tree", Tree, "tree(d, cells)", rules.cells_tile_space,
           cells="float[cells, 2, d]", axes="0 <= int[nodes] < d", children="int[nodes, 2]"),

    Record("box", domains.Box, "domain(d)", rules.inputs_have_measures, rules.constraints_apply,
           bounds="list[list[finite, 2] | input(), d]", log="list[int]",
           constraint="list[constraint()]", names="list[str, d]",
           correlation="list[list[finite, d], d] | list[finite, 0]"),
    Record("constraint", ConstraintFormula, "constraint()", text="str"),
    Record("normal", domains.Normal, "domain(d)",
           mean="list[finite, d]", std="list[finite, d]", names="list[str, d]"),
    Record("sphere", domains.Sphere, "domain(3)", names="list[str, 3]"),
    Record("cloud", domains.Cloud, "domain(d)",
           points="finite[n, d]", names="list[str, d]", exact="bool"),
    Record("stand_in", domains.StandIn, "domain(d)",
           points="finite[n, d]", names="list[str, d]", exact="bool"),

    Record("real", inputs.Real, "input()"),
    Record("normal_input", inputs.NormalInput, "input()", mean="finite", std="finite > 0"),
    Record("pinned", inputs.Fixed, "input()", value="finite"),
    Record("integer", kinds.Integer, "input()", low="int", high="int"),
    Record("discrete", kinds.Discrete, "input()", values="list[finite]"),
    Record("angle", kinds.Angle, "input()", low="finite", high="finite"),
    Record("category", kinds.Category, "input()",
           levels="list[str | bool | finite, k]", weights="list[finite, k]"),
    Record("quantiles", Quantiles, "input()", rules.quantiles_rise,
           scores="finite[k]", values="finite[k]", support="list[float, 2]"),

    Record("constant", kernels.Constant, "kernel(d)", value="finite"),
    Record("sum", kernels.Sum, "kernel(d)", parts="list[kernel(d)]"),
    Record("product", kernels.Product, "kernel(d)", parts="list[kernel(d)]"),
    Record("tensor", kernels.Tensor, "kernel(d)", factors="list[kernel(1), d]"),
    Record("weighted", kernels.Weighted, "kernel(d)", kernel="kernel(d)", weight="finite"),
    Record("linear", kernels.Linear, "kernel(d)", weights="list[finite, d]"),
    Record("growing", Growing, "kernel(1)", rate="finite"),
    Record("warped", kernels.Warped, "kernel(d)", kernel="kernel(d)", warps="list[warp(), d]"),
    Record("warp", kernels.Warp, "warp()", rules.warp_has_width,
           low="finite", high="finite", bend="-700 < finite < 700", turn="0 < finite <= 1",
           power="finite > 0"),
    Record("projected", kernels.Projected, "kernel(d)",
           directions="list[list[finite, d], p]", kernel="kernel(d + p)"),
    Record("charted", charts.Charted, "kernel(d)", kernel="kernel(d)", charts="list[chart(), d]"),
    Record("straight", charts.Straight, "chart()"),
    Record("circle", charts.Circle, "chart()", period="finite > 0"),
    Record("placed_levels", charts.Levels, "chart()", rules.every_level_is_placed,
           count="0 < int < 10000", places="list[list[finite]]", apart="finite | list[finite]"),
    Record("formula", kernels.Formula, "kernel(d)", rules.steps_make_a_formula,
           steps="list[list[str | float]]"),
    Record("gaussian", kernels.Gaussian, "kernel(d)", lengthscale=_LENGTHS),
    Record("inverse_quadratic", kernels.InverseQuadratic, "kernel(d)", lengthscale=_LENGTHS),
    Record("matern", kernels.Matern, "kernel(d)", nu="finite", lengthscale=_LENGTHS),
    Record("mehler", kernels.Mehler, "kernel(d)",
           lengthscale="finite", mean="finite", std="finite", power="finite"),
    Record("brownian", kernels.Brownian, "kernel(d)"),
    Record("brownian_bridge", kernels.BrownianBridge, "kernel(d)"),
    Record("iterated_brownian", kernels.IteratedBrownian, "kernel(d)",
           power=_EXPONENT, bridge="bool | int", length="finite"),
    Record("periodic_sobolev", kernels.PeriodicSobolev, "kernel(d)",
           order=_EXPONENT, power=_EXPONENT),
    Record("poisson", kernels.Poisson, "kernel(d)", r="finite", power="finite"),
    Record("von_mises", kernels.VonMises, "kernel(d)", kappa="finite"),
    Record("sphere_distance", kernels.SphereDistance, "kernel(3)"),
    Record("sphere_exponential", kernels.SphereExponential, "kernel(3)", kappa="finite"),
    Record("sphere_inverse_multiquadric", kernels.SphereInverseMultiquadric, "kernel(3)",
           r="finite"),
)
# fmt: on


def _traced(value: Any, family: str, sizes: list[int]) -> Any:
    """Code is stored as data: a user's kernel as its formula, a distribution as its quantiles."""
    if isinstance(value, ScipyDistribution):
        return value.tabulated
    if isinstance(value, domains.Correlated):
        return domains.Box(value)
    is_code = family == "kernel" and isinstance(value, kernels.Kernel)
    return kernels.Formula.of(value, *sizes) if is_code else value


SCHEMA = Schema(RECORDS, _traced)
