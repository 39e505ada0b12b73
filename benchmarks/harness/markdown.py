"""Tables of recorded results, as Markdown."""

from .benchmark import NAMES, load
from .results import SUMMARY


def table(titles, rows):
    if not rows:
        return "No results are recorded yet."
    titles, *rows = (f"| {' | '.join(cells)} |" for cells in (titles, *rows))
    return "\n".join([titles, "|---" * titles.count("| ") + "|", *rows])


def cell(benchmark, figures, name):
    figure = benchmark.figures[name]
    return figure.show(figures[name]) if name in figures else ""


def cases(recorded, name, names, group=None):
    """A row for each case that has the first of these figures."""
    benchmark = load(name)
    rows = [
        [case, *(cell(benchmark, figures, each) for each in names)]
        for (_, case), figures in _rows(recorded, name, names[:1], group).items()
        if case != SUMMARY
    ]
    return table(["Case", *(benchmark.figures[each].title for each in names)], rows)


def summary(recorded, name, names, group=None):
    """A column for each group's summary."""
    benchmark, found = load(name), _rows(recorded, name, names, group)
    columns = {title: figures for (title, case), figures in found.items() if case == SUMMARY}
    rows = [
        [benchmark.figures[each].title, *(cell(benchmark, one, each) for one in columns.values())]
        for each in names
    ]
    return table(["Figure", *map(str.capitalize, columns)], rows if columns else [])


def provenance(recorded):
    """When each benchmark was recorded, and what it costs."""
    rows = []
    for name in NAMES:
        benchmark, result = load(name), recorded.get(name)
        kind = "Quick" if benchmark.is_quick else "Timed" if benchmark.is_timed else ""
        seconds = f"{result.seconds:.0f}" if result and result.seconds else ""
        rows.append([f"`{name}`", kind, result.commit if result else "", seconds])
    return table(["Benchmark", "Kind", "Recorded at", "Seconds"], rows)


def _rows(recorded, name, names, group):
    if group is not None and group not in load(name).groups:
        raise KeyError(f"{name} has no group called {group}")
    rows = recorded[name].rows if name in recorded else {}
    return {
        row: figures
        for row, figures in rows.items()
        if group in (None, row[0]) and row[0] != SUMMARY and figures.keys() & names
    }
