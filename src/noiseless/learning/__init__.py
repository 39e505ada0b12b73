"""From runs to a model: screening the table, choosing what to fit, and estimating its error."""
