import browsers
import numpy as np
import pytest

import noiseless as nl


@pytest.fixture(scope="session")
def named():
    """A model whose names mean something to HTML, JavaScript, Jinja and Matplotlib."""
    x = nl.Box([(0, 1)] * 3).sobol(24)
    y = np.column_stack([np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2], x @ [1, 2, 3]])
    y[6, 1] += 0.5
    return nl.fit(
        x,
        y,
        kernel=nl.kernels.Gaussian(2.0),
        ridge=1e-7,
        inputs=[r"$\cost_$", "</script><b>&amp;", "_{{ 温度 }}'\""],
        outputs=["<i>lift</i>", "$drag^$ <!--"],
        rows=101 + np.arange(24),
    )


@pytest.fixture(scope="session", params=[browsers.chromium, browsers.firefox])
def reader(request):
    with request.param() as driver:
        yield browsers.Reader(driver)
