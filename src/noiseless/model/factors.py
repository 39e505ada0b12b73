"""Every empirical factor between a held-out residual and an error bar, with its evidence.

Each comment says what the factor does, and what happened when `benchmarks/factors.py` set it to
its neutral value on 89 cases. Pairs of figures are the coverage of 95% intervals, with the factor
and without: the mean over the cases that changed, then the case that lost most. The score is the
interval score, and a higher one is worse. Read a factor as `factors.NAME`, so that it can be set.
"""

# Of every model.

# Independent residuals that the solver's own amplitude is worth. At 0 the score is 1.07 times
# higher; 0.969 to 0.966, and 0.70 to 0.59.
PRIOR_WEIGHT = 5.0
# Of the variance, which follows the residuals nearby. At 0: 0.970 to 0.969, and 0.98 to 0.89.
LOCAL_SHARE = 0.8
# Bars widen by 1 + this / the independent residuals. At 0: 0.968 to 0.951, and 0.92 to 0.56.
FEW_RESIDUALS = 1.0
# Widening stops where a usual bar is this many of the runs' deviations. With no limit the score is
# 1.31 times higher in the 9 cases that change.
ROOM = 1.5
# Below its usual size a variance v counts as v^(1 - 2 this) usual^(2 this). At 0: 0.970 to 0.963,
# and 0.97 to 0.82. It acts at prediction, so a change would alter the intervals of saved models.
TEMPERING = 0.12
# Of what damping takes off a prediction. Above 1 / 1.645, intervals at 90% and more hold the free
# prediction, as they must where the model was right to go on. It is stored.
HELD_BACK = 0.625

# Of kernels.

# Residuals are divided by 1 - leverage, up to this. At 0: 0.970 to 0.959, and 0.96 to 0.88.
MOST_LEVERAGE = 0.9
# Bars widen by 1 + this * (parameters / runs)^2. At 0: 0.968 to 0.918, and 0.95 to 0.48.
TUNING = 20.0
# The most that they widen so. With no limit the error is 1.06 times higher in the 5 that change.
MOST_TUNING = 3.0
# Bars widen by this for a warp picked on held-out runs. At 1: 0.969 to 0.960, and 0.97 to 0.83.
OUTPUT_WARP = 1.3
# Above its usual size a variance v counts as v^(1 + 2 this) usual^(-2 this). At 0, the estimate of
# six very smooth responses in 5 inputs is up to 6 times too low, and not 3. It is stored.
STEEPENING = 0.05

# Of series, whose terms take up some share of the observations.

# Bars widen by 1 + this * share. At 0 the error is 1.09 times higher; 0.997 to 0.993.
SERIES_SHARE = 1.0
# Residuals grow by at most (1 - share)^-this. At 0 the error is 1.42 times higher; 0.995 to 0.901,
# and 0.99 to 0.58.
SERIES_POWER = 3.5

# Of what the folds' residuals grew by. At 1 the score is 1.11 times higher in the 4 that change.
SERIES_QUANTILE = 0.75

# Of networks, whose variance is their scatter.

# No held-out run is more deviations off than this. With no limit the score is 1.29 times higher.
NETWORK_MISSES = 4.0
# The error of their mean, over their scatter. At 1: 0.985 to 0.979, and 0.97 to 0.86.
NETWORK_SCATTER = 0.7
# Independent residuals that their folds are worth. With no limit: 0.984 to 0.971, and 0.97 to 0.86.
NETWORK_FREEDOM = 3.0

# Of sampled kernels.

# Bars widen by this, since a swarm holds few structures. At 1: 0.968 to 0.935, and 0.67 to 0.47.
SAMPLED = 1.45

# Between the levels of a grid.

# The deviation levels off at this many of the runs' own. At 1: 0.994 to 0.981, and 1.00 to 0.91.
GRID_CEILING = 2.0
# The credit for the levels that a fold lacks. At 0 the score is 1.15 times higher.
GRID_GAIN = 1.0
# Bars widen by 1 + this / the levels tested. At 0: 0.977 to 0.959, and 0.77 to 0.68.
FEW_LEVELS = 1.0
