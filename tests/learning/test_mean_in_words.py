"""A mean of several models is described once, and briefly."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

import noiseless as nl
from noiseless.expansions.composite.ensemble import Ensemble, Member
from noiseless.expansions.spectrum import LearnedSpectrum
from noiseless.expansions.transform import Transform
from noiseless.learning.average import _in_words, _worth_their_cost


def mean_of(*shares):
    members = tuple(Member(None, Transform(), weight, 0.5, 1.0) for _, weight in shares)
    return _in_words([SimpleNamespace(words=words) for words, _ in shares], members)


def test_members_that_read_alike_are_named_once():
    assert mean_of(("a kernel", 0.6), ("a kernel", 0.4)).endswith("2 models, each a kernel")


def test_a_second_opinion_is_no_part_of_the_mean():
    assert mean_of(("a net", 1), ("a kernel", 0)) == "a net ⟨The error bars also heed a kernel⟩"


def test_a_summary_names_the_weightiest_and_the_dict_has_them_all():
    inner = mean_of(("a network", 0.9), ("a spline", 0.1))
    words = mean_of(("a kernel in T [K]", 0.4), (inner, 0.3), ("a kernel in T [K]", 0.3))
    x = np.linspace(0, 1, 5)
    report = nl.fit(x, x**2, nl.kernels.Gaussian(1.0)).report
    report = replace(report, accounts=(replace(report.accounts[0], model=words),))
    assert "  model   a weighted mean of 3 models, 70% of it a kernel in T [K]\n" in str(report)
    assert "10% is a spline" in report.to_dict()["outputs"]["y"]["model"]


def test_the_spectrum_of_a_mean_of_means_says_whose_it_is_once():
    model = SimpleNamespace(spectrum=lambda: LearnedSpectrum(np.ones(1), 0, "eigenvalues"))
    for _ in range(2):
        model = Ensemble((Member(model, Transform(), 1.0, 1.0, 1.0),), 1.0)
    assert model.spectrum().words == "for the weightiest member, eigenvalues"


def test_only_a_slight_and_costly_member_loses_its_weight():
    assert _worth_their_cost(np.array([0.9375, 0.0625]), [1, 10]).tolist() == [1, 0]
    assert _worth_their_cost(np.array([0.9375, 0.0625]), [10, 1]).tolist() == [0.9375, 0.0625]
    assert _worth_their_cost(np.array([0.75, 0.25]), [1, 10]).tolist() == [0.75, 0.25]
