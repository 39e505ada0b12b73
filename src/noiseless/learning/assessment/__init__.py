"""From a model and its runs to error bars, and to the limits within which it is followed."""
