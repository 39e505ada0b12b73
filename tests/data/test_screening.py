"""Which runs a fit uses."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import noiseless as nl
from noiseless.runs.runs import Runs
from noiseless.runs.screening import screen
from noiseless.runs.settings import Settings

X = np.linspace(0, 1, 12)


def with_repeat(y, again):
    return screen(Runs.of(np.append(X, X[5]), np.append(y, again)), Settings())


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(5, 12), st.integers(-9, 9), st.integers(1, 9), st.booleans())
def test_a_repeat_is_merged_if_only_its_last_printed_digit_differs(digits, decade, units, fixed):
    # Printed either to so many decimals, or to so many significant digits over several decades.
    exponents = decade + (0 if fixed else 1) * (np.arange(12) // 3 - 1)
    mantissas = np.round(10**digits * (0.11 + 0.8 * np.sin(X))).astype(int)
    y = [float(f"{m}e{e}") for m, e in zip(mantissas, exponents, strict=True)]
    near, far = (float(f"{mantissas[5] + step}e{decade}") for step in (units, 10 + units))

    merged = with_repeat(y, near)
    assert len(merged.x) == 12
    assert y[5] < merged.y[5, 0] < near
    assert "differ only in their last printed digit" in merged.notes[0]
    with pytest.raises(nl.InputError, match="rows 6 and 13 have the same inputs"):
        with_repeat(y, far)


@pytest.mark.parametrize("unit", [1, 0.1])
def test_a_last_digit_that_carries_much_of_the_output_is_a_conflict(unit):
    with pytest.raises(nl.InputError, match="rows 6 and 13 have the same inputs"):
        with_repeat(np.round(np.arange(12) * unit, 1), round(6 * unit, 1))


@pytest.mark.parametrize("outputs", [1, 40])
def test_huge_codes_of_two_sizes_are_left_out_of_single_outputs_and_fields(outputs):
    y = np.exp(np.outer(X, np.linspace(1, 2, outputs)))
    y[3, 0], y[7] = 1e20, -1e99
    with pytest.warns(nl.AccuracyWarning, match="failure code"):
        screened = screen(Runs.of(X, y), Settings())
    assert screened.left_out == (4, 8)
    assert len(screened.x) == 10
