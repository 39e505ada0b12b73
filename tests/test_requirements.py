"""What pyproject.toml asks for. `make test-lowest` runs the tests on the lower bounds."""

import sys
import tomllib
from pathlib import Path

import grimp
import pytest
from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
WITH_EXTRAS = {"onnxruntime", "distributed", "cloudpickle"}
INTEL_MAC = {"sys_platform": "darwin", "platform_machine": "x86_64"}


def asked_for(lines, **platform):
    return [r for r in map(Requirement, lines) if not r.marker or r.marker.evaluate(platform)]


def test_the_requirements_are_what_the_package_imports():
    graph = grimp.build_graph("noiseless", include_external_packages=True, cache_dir=None)
    imported = {name.split(".")[0] for name in graph.modules} - sys.stdlib_module_names
    imported = {name for name in imported if "win" not in name} - {"noiseless"}
    required = asked_for(PROJECT["dependencies"], sys_platform="linux")
    assert imported - EXTRAS.keys() - WITH_EXTRAS == {
        each.name.replace("-", "_") for each in required
    }


@pytest.mark.parametrize(
    ("name", "version", "platform"), [("numpy", "2.0.0", {}), ("numba", "0.63.0", INTEL_MAC)]
)
def test_a_release_that_cannot_work_is_ruled_out(name, version, platform):
    required = asked_for(PROJECT["dependencies"], **platform)
    assert any(each.name == name and version not in each.specifier for each in required)


def test_the_tests_install_on_a_python_that_onnxruntime_lacks():
    assert "onnxruntime" not in [r.name for r in asked_for(EXTRAS["dev"], python_version="3.15")]
