"""What a result says in words: its summaries, the targets it misses, and what moved."""

from .results import SUMMARY, WHOLE


def summaries(benchmark, result, with_cases=False):
    for (group, case), figures in _rows(result):
        if case == SUMMARY or with_cases:
            shown = (f"{name} {benchmark.figures[name].show(figures[name])}" for name in figures)
            yield f"{_place(group, case)}: {', '.join(shown)}"


def missed_targets(benchmark, result):
    for (group, case), figures in _rows(result):
        for name, (low, high) in benchmark.groups[group].targets.items():
            if name in figures and not low <= figures[name] <= high:
                bound = f"at least {low:g}" if figures[name] < low else f"at most {high:g}"
                yield f"missed  {_place(group, case)}: {name} {figures[name]:.3g}, target {bound}"


def changes(benchmark, old, new):
    """The figures that moved by more than their scatter, and a count of the rest."""
    steady = unrecorded = 0
    for row, figures in _rows(new):
        before = old.rows.get(row, {})
        for name, value in figures.items():
            figure = benchmark.figures[name]
            if name not in before:
                unrecorded += 1
            elif change := figure.change(before[name], value):
                both = f"{figure.show(before[name])} -> {figure.show(value)}"
                yield f"{change:7} {_place(*row)}: {name} {both}"
            else:
                steady += 1
    if new.is_whole:
        for row, figures in _rows(old):
            if gone := [name for name in figures if name not in new.rows.get(row, {})]:
                yield f"gone    {_place(*row)}: {', '.join(gone)}"
    yield f"{steady} figures are within their scatter of {old.commit}, and {unrecorded} are new"


def _rows(result):
    return [(row, figures) for row, figures in result.rows.items() if row != WHOLE]


def _place(group, case):
    return f"[{group}]" if case == SUMMARY else case
