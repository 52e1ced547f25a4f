"""Each plot, from the tables of its page."""

import textwrap
from collections.abc import Callable

from matplotlib.figure import Figure

from .style import COLOURS, GREY, count, duration, families, line, log_log, log_ticks, panels, plain
from .table import Table, number

Tables = dict[str, Table]


def dictionary(tables: Tables) -> Figure:
    table = tables["1M keys"]
    figure, grid = panels(len(table.rows), 1, 1.2 * len(table.rows))
    for axes, (measure, *cells) in zip(grid, table.rows, strict=True):
        measured = {name: number(cell) for name, cell in zip(table.columns[1:], cells, strict=True) if cell != "-"}
        bars = axes.barh(list(measured), list(measured.values()), color=[COLOURS[0], GREY, GREY, GREY])
        axes.bar_label(bars, [count(value) for value in measured.values()], padding=3)
        axes.set_title(measure[0].upper() + measure[1:], loc="left")
        axes.set(xticks=[], xmargin=0.12, ylim=(len(cells) - 0.5, -0.5))
        axes.spines["bottom"].set_visible(False)
    return figure


def trees(tables: Tables) -> Figure:
    table = tables["Figure 5: proofs a second about the past of a red-black tree in the steady state"]
    figure, (axes,) = panels(1, 1, 3.4)
    for series, repository in enumerate(table.columns[1:]):
        line(axes, series, repository, table.numbers("Keys"), table.numbers(repository))
    log_log(axes, "Proofs about the past of a red-black tree", "keys", "proofs per CPU second")
    figure.legend(loc="outside right center")
    return figure


def growth(tables: Tables) -> Figure:
    figure, (signatures, *others) = panels(2, 2, 6.2)
    for series, (generations, rows) in enumerate(
        tables["Signatures for an update of one key, with speculation"].groups("Generations C").items()
    ):
        line(signatures, series, f"C = {generations}", rows.numbers("Keys"), rows.numbers("Signatures"), variant=1)
    log_log(signatures, "Signatures per update, with C generations", "keys", "signatures")
    signatures.legend(loc="upper left")
    schemes = tables["The steady state: one key added and one removed in each version"].groups("Scheme")
    for axes, column in zip(others, ["Repository bytes per update", "Update bytes", "Proof bytes"], strict=True):
        for series, (scheme, rows) in enumerate(schemes.items()):
            line(axes, series, scheme, rows.numbers("Keys"), rows.numbers(column))
        log_log(axes, column, "keys", "bytes")
    figure.legend(handles=others[0].lines, loc="outside lower center", ncols=4)
    return figure


def multiset(tables: Tables) -> Figure:
    table = tables["All algorithms, 32-byte elements, ns an element"]
    names = [plain(name) for name in table.column("algorithm")]
    labels = [f"{name} ({bits} bits)" for name, bits in zip(names, table.column("security, bits"), strict=True)]
    colours = [COLOURS[0] if name.startswith("ecmh") else GREY for name in names]
    figure, grid = panels(1, 3, 4, same_y=True)
    times = {column: [1e-9 * time for time in table.numbers(column)] for column in ["batches", "one at a time"]}
    every = [time for column in times.values() for time in column]
    for axes, title, values in zip(grid, ["In batches", "One at a time"], times.values(), strict=False):
        axes.bar_label(axes.barh(labels, values, color=colours), [duration(time) for time in values], padding=3)
        axes.set(title=title, xlabel="CPU time for an element, log scale", xscale="log")
        axes.set_xlim(min(every) / 3, max(every) * 8)
        log_ticks(axes.xaxis, times=True)
    sizes = table.numbers("state, bytes")
    grid[2].bar_label(grid[2].barh(labels, sizes, color=colours), [count(size) for size in sizes], padding=3)
    grid[2].set(title="State", xlabel="bytes, log scale", xscale="log", xlim=(10, max(sizes) * 4.5))
    log_ticks(grid[2].xaxis, times=False)
    grid[0].set(ylabel="algorithm (security)", ylim=(len(names) - 0.4, -0.6))
    return figure


def tremel(tables: Tables) -> Figure:
    table = tables["Tremel's operations, wall clock"]
    operations = [column for column in table.columns if column not in ("Scheme", "Elements", "Threads")]
    figure, grid = panels(3, 3, 7.2)
    for axes, operation in zip(grid, operations, strict=False):
        for series, (scheme, of_scheme) in enumerate(table.groups("Scheme").items()):
            for threads, rows in of_scheme.groups("Threads").items():
                label = f"{scheme}, {threads} thread{'s' * (threads != '1')}"
                line(axes, series, label, rows.numbers("Elements"), rows.numbers(operation), int(threads) - 1)
        log_log(axes, operation, "elements", "wall-clock time", times=True)
    for unused in grid[len(operations) :]:
        unused.set_axis_off()
    grid[len(operations)].legend(handles=grid[0].lines, loc="center")
    return figure


def kumar_verification(tables: Tables) -> Figure:
    figure, (*grid, ours, key) = panels(2, 3, 7.4, same_y=True)
    for axes, (name, rows) in zip(grid, tables["Verification by value size"].groups("Hash").items(), strict=True):
        families(axes, rows.curves())
        log_log(axes, f"The paper's, with {name}", "bytes of the value", "", times=True)
    families(ours, tables["Verification by value size, Veriset's schemes"].curves(), first=3)
    log_log(ours, "Veriset's schemes", "bytes of the value", "", times=True)
    figure.supylabel("CPU time to verify", fontsize="medium")
    key.set_axis_off()
    key.legend(handles=[*grid[0].lines, *ours.lines], loc="center", fontsize=8, labelspacing=0.35)
    return figure


def kumar_memory(tables: Tables) -> Figure:
    figure, (axes,) = panels(1, 1, 3.6)
    families(axes, tables["Bytes of the public file, by capacity"].curves(), first=3)
    log_log(axes, "The public file", "capacity, elements", "bytes")
    figure.legend(loc="outside right center")
    return figure


def handshake(tables: Tables) -> Figure:
    stages = ["no precomputation", "inverse Vandermonde matrix precomputed", "first message precomputed"]
    figure, grid = panels(1, len(stages), 3.6, same_y=True)
    for axes, stage in zip(grid, stages, strict=True):
        curves = tables[f"Figure 4 at (128, 3072): {stage}"].curves()
        families(axes, {name.removesuffix(" (ms)"): curve for name, curve in curves.items()}, scale=1e-3)
        time = "CPU time of one side at (128, 3072)" if axes is grid[0] else ""
        log_log(axes, textwrap.fill(stage[0].upper() + stage[1:], 28), "groups, m", time, times=True)
    figure.legend(handles=grid[0].lines, loc="outside lower center", ncols=3)
    return figure


def interpolation(tables: Tables) -> Figure:
    figure, (one, message) = panels(1, 2, 4.4, same_y=True)
    curves = tables["Figure 1: one interpolation in the field of 2^80 + 13 elements (µs)"].curves()
    for series, (algorithm, (points, times)) in enumerate(curves.items()):
        line(one, series, algorithm, points, [1e-6 * time for time in times])
    log_log(one, "One interpolation in a field of 80 bits", "points", "CPU time", times=True)
    families(message, tables["Figure 2: encoding messages of 1104 bits (µs)"].curves(), first=5, scale=1e-6)
    log_log(message, "Encoding messages of 1,104 bits", "points", "", times=True)
    for axes in (one, message):
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16))
    return figure


# The files of docs/benchmarks/plots, by the page that has their tables and shows them.
PLOTS: dict[str, dict[str, Callable[[Tables], Figure]]] = {
    "accumulators": {
        "tremel.svg": tremel,
        "kumar-verification.svg": kumar_verification,
        "kumar-memory.svg": kumar_memory,
    },
    "dictionary": {"dictionary.svg": dictionary},
    "handshake": {"handshake.svg": handshake, "interpolation.svg": interpolation},
    "multiset": {"multiset.svg": multiset},
    "schemes": {"trees.svg": trees, "growth.svg": growth},
}
