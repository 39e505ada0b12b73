"""The shape of the source: its import paths, its names and its imports."""

import ast
import pkgutil
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

import noiseless as nl

# Every path that a released manual has shown.
RELEASED = {
    "analysis.objective": "Objective",
    "analysis.results": "Moments Sobol",
    "campaign.approximate": "approximate",
    "campaign.calibration": "calibrate",
    "campaign.optimise": "minimize maximize",
    "campaign.reliability": "failure_probability",
    "campaign.running": "run_study",
    "campaign.tables": "read_journal export_journal",
    "data.kinds": "Integer Category Angle",
    "domains": "Domain Box Normal Sphere Cloud",
    "errors": "InputError AccuracyWarning",
    "model.report": "Report",
    "openmdao": "SurrogateComponent",
    "questions.calibration.result": "Calibration",
    "questions.optimum": "Optimum Front",
    "questions.risk": "Probability FailureProbability Quantile",
    "sampling.designs": "design Design",
    "sampling.forecast": "Forecast",
    "sklearn": "NoiselessRegressor",
    "surrogate": "fit load Surrogate",
    "tables.formats": "read_table read_blocks",
    "tables.runs": "select_runs",
}


@pytest.mark.parametrize("module", RELEASED)
def test_a_released_path_gives_what_the_top_level_does(module):
    for name in RELEASED[module].split():
        assert pkgutil.resolve_name(f"noiseless.{module}:{name}") is getattr(nl, name)


def test_no_class_name_is_used_twice():
    trees = (ast.parse(path.read_bytes()) for path in Path(nl.__file__).parent.rglob("*.py"))
    names = Counter(
        node.name for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_imports_have_no_cycle_even_for_annotations():
    graph = grimp.build_graph("noiseless", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)
