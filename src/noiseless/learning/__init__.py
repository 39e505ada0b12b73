"""From runs to a model: choosing what to fit, and estimating its error."""
