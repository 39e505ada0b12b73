"""The rivals that can be fitted again, each set up as well as we know how, if it is installed.

A rival takes inputs scaled to the unit cube and outputs, and returns a function from points to
its predictions and their standard deviations (None if it has none).
"""

import contextlib
import importlib.util
import io
import warnings
from functools import partial

import numpy as np

RIVALS = {}


def rival(library, **variants):
    def register(fit):
        if importlib.util.find_spec(library):
            for name, argument in variants.items():
                RIVALS[name] = partial(_quietly, fit, argument)
        return fit

    return register


def _quietly(fit, argument, u, y):
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        return fit(argument, u, y)


@rival("sklearn", sk_gpr_rbf=np.inf, sk_gpr_m52=2.5)
def scikit_learn(nu, u, y):
    return partial(_process(nu, u, y).predict, return_std=True)


def _process(nu, u, y, learns_noise=False):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    scales = np.full(u.shape[1], 0.5), (1e-2, 1e3)
    shape = kernels.RBF(*scales) if np.isinf(nu) else kernels.Matern(*scales, nu=nu)
    kernel = kernels.ConstantKernel() * shape
    return GaussianProcessRegressor(
        kernel + kernels.WhiteKernel(1e-4, (1e-12, 1)) if learns_noise else kernel,
        normalize_y=True,
        n_restarts_optimizer=4 if len(u) < 200 else 1,
        random_state=0,
    ).fit(u, y)


matern_with_noise = partial(_quietly, partial(_process, learns_noise=True), 2.5)


@rival("sklearn", sk_mlp=3)
def networks(count, u, y):
    """The mean of a few networks, each with two layers of 16 tanh units."""
    from sklearn.neural_network import MLPRegressor

    options = {"activation": "tanh", "solver": "lbfgs", "max_iter": 1500, "alpha": 1e-4, "tol": 0}
    z = (y - y.mean()) / y.std()
    fits = [
        MLPRegressor(hidden_layer_sizes=(16, 16), random_state=k, **options).fit(2 * u - 1, z)
        for k in range(count)
    ]
    return lambda p: (np.mean([f.predict(2 * p - 1) for f in fits], 0) * y.std() + y.mean(), None)


@rival("scipy", scipy_quintic="quintic", scipy_thin_plate="thin_plate_spline")
def scipy(kernel, u, y):
    from scipy.interpolate import RBFInterpolator

    model = RBFInterpolator(u, y, kernel=kernel)
    return lambda points: (model(points), None)


@rival("smt", smt_krg="squar_exp")
def smt(correlation, u, y):
    from smt.surrogate_models import KRG

    starts = 10 if len(u) <= 100 else 3 if len(u) < 200 else 1
    model = KRG(corr=correlation, n_start=starts, print_global=False)
    model.set_training_values(u, y)
    model.train()
    return lambda p: (model.predict_values(p)[:, 0], np.sqrt(model.predict_variances(p)[:, 0]))


@rival("egobox", egobox=(1e-4, 20.0))
def egobox(bounds, u, y):
    from egobox import Gpx

    model = Gpx.builder(theta_bounds=[list(bounds)] * u.shape[1], seed=0).fit(u, y)
    return lambda p: (model.predict(p).ravel(), np.sqrt(model.predict_var(p).ravel()))


@rival("pylibkriging", libk_gauss="gauss", libk_m52="matern5_2")
def libkriging(kernel, u, y):
    from pylibkriging import Kriging

    model = Kriging(y[:, None], u, kernel, "constant", True, "BFGS4" if len(u) < 200 else "BFGS")
    return lambda p: tuple(np.ravel(part) for part in model.predict(p, True, False, False)[:2])


@rival("openturns", ot_gpr_se=0.5)
def openturns_process(scale, u, y):
    import openturns as ot

    ot.Log.Show(ot.Log.NONE)
    dim = u.shape[1]
    covariance, trend = ot.SquaredExponential([scale] * dim), ot.ConstantBasisFactory(dim).build()
    fitter = ot.GaussianProcessFitter(u, y[:, None], covariance, trend)
    fitter.setOptimizationAlgorithm(ot.NLopt("LN_BOBYQA"))
    fitter.setOptimizationBounds(ot.Interval([1e-2] * dim, [1e2] * dim))
    fitter.run()
    regression = ot.GaussianProcessRegression(fitter.getResult())
    regression.run()
    model = regression.getResult().getMetaModel()
    return lambda points: (np.ravel(model(points)), None)


@rival("openturns", ot_pce_lars=1100)
def openturns_chaos(most_terms, u, y):
    """Sparse Legendre chaos by LARS, with the degree chosen by corrected leave-one-out."""
    import openturns as ot

    ot.Log.Show(ot.Log.NONE)
    dim = u.shape[1]
    measure = ot.JointDistribution([ot.Uniform(0, 1)] * dim)
    basis = ot.OrthogonalProductPolynomialFactory([ot.LegendreFactory()] * dim)
    sizes = map(basis.getEnumerateFunction().getBasisSizeFromTotalDegree, _DEGREES)
    results = []
    for terms in (size for size in sizes if size <= (most_terms if dim > 3 else 2.2 * most_terms)):
        selection = ot.LeastSquaresMetaModelSelectionFactory(ot.LARS(), ot.CorrectedLeaveOneOut())
        strategies = ot.FixedStrategy(basis, terms), ot.LeastSquaresStrategy(selection)
        chaos = ot.FunctionalChaosAlgorithm(u, y[:, None], measure, *strategies)
        chaos.run()
        results.append(chaos.getResult())
    model = min(results, key=lambda result: min(result.getErrorHistory())).getMetaModel()
    return lambda points: (np.ravel(model(points)), None)


_DEGREES = (2, 3, 4, 5, 6, 8, 10, 13, 17, 22, 30, 60)
