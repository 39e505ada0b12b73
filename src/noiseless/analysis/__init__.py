"""Questions put to a fitted model: its moments, its sensitivities and its spectrum."""
