"""Times Tinct beside Taichi, Quadrants and Numba, checks that all agree, and prints a table in Markdown.

The contenders take turns, each in a fresh process with an empty kernel cache and its default settings.
"""

import argparse
import os
import tempfile
import timeit
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from harness import HERE, SIZE, WORKLOADS, Result, measure, print_gains, print_heading, print_row, require_agreement

PEERS = ("taichi", "quadrants", "numba")

# Workloads that only move memory: the power of N in their cells, and for a cell the bytes held and moved in a step.
STREAMING = {"saxpy": (1, 8, 12), "reduce": (1, 8, 8), "stencil": (2, 12, 24), "heat3d": (3, 16, 32)}


@dataclass
class Row:
    name: str
    size: int
    results: dict[str, Result]

    def gain(self, *peers: str) -> float:
        """Over the fastest of these peers."""
        return min(self.results[peer].step for peer in peers if peer in self.results) / self.results["tinct"].step


def compare(path: Path, options: argparse.Namespace) -> Row:
    source = path.read_text()
    size = int(int(SIZE.findall(source)[0]) * options.scale)
    has_numba = (HERE / "numba_peers" / path.name).exists()
    runs: dict[str, list[Result]] = {name: [] for name in ("tinct", *options.peers) if has_numba or name != "numba"}
    with tempfile.TemporaryDirectory() as folder:
        scaled = Path(folder, path.name)
        scaled.write_text(SIZE.sub(f"N = {size}", source))
        for _ in range(options.rounds):
            for contender, results in runs.items():
                results.append(measure(contender, scaled, options.steps))
    best = {
        name: Result(results[0].checksum, min(run.first for run in results), min(run.step for run in results))
        for name, results in runs.items()
    }
    for name, result in best.items():
        require_agreement(path.stem, name, result.checksum, best["tinct"].checksum)
    return Row(path.stem, size, best)


def copy_bandwidth(held: int) -> float:
    """Bytes read and written in a second by a copy on every core, between two arrays of `held` bytes in all."""
    cores = len(os.sched_getaffinity(0))
    pairs = [np.ones((2, held // (2 * cores)), np.uint8) for _ in range(cores)]
    repeats = 1 + (1 << 30) // held

    def copy(pair: np.ndarray) -> None:
        for _ in range(repeats):
            np.copyto(pair[0], pair[1])

    with ThreadPoolExecutor(cores) as pool:
        return held * repeats / min(timeit.repeat(lambda: list(pool.map(copy, pairs)), number=1, repeat=5))


def print_times(row: Row, peers: list[str]) -> None:
    times = [f"{row.results[name].step * 1e3:.3g}" if name in row.results else "" for name in ("tinct", *peers)]
    others = [peer for peer in peers if peer != "taichi" and peer in row.results]
    gains = f"{row.gain('taichi'):.1f}", f"{row.gain(*others):.1f}" if others else ""
    print_row(row.name, *times, *gains, *(f"{row.results[name].first * 1e3:.0f}" for name in ("tinct", "taichi")))


def print_summary(rows: list[Row], peers: list[str]) -> None:
    gains = {"Taichi": [row.gain("taichi") for row in rows]}
    if "quadrants" in peers:
        gains["the faster of the others"] = [row.gain(*set(peers) - {"taichi"}) for row in rows]
    print()
    for name, values in gains.items():
        print_gains(name, values)
    first = geometric_mean(row.results["taichi"].first / row.results["tinct"].first for row in rows)
    print(f"The first step, with compiling, against Taichi: {first:.1f}x.\n")


def print_bandwidths(rows: list[Row]) -> None:
    print_heading("Workload", "Data, MB", "Tinct, GB/s", "A copy of as much, GB/s")
    for row in rows:
        if row.name in STREAMING:
            power, held, moved = STREAMING[row.name]
            cells = row.size**power
            speeds = cells * moved / row.results["tinct"].step, copy_bandwidth(cells * held)
            print_row(row.name, f"{cells * held / 1e6:.0f}", *(f"{speed / 1e9:.0f}" for speed in speeds))


def draw_chart(rows: list[Row], peers: list[str], path: Path) -> None:
    from matplotlib.figure import Figure  # slow to import, and seldom wanted

    rows = sorted(rows, key=lambda row: row.gain("taichi"))
    figure = Figure(figsize=(7, 1 + 0.25 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for peer, marker in zip(peers, "osD", strict=False):
        points = [(row.gain(peer), k) for k, row in enumerate(rows) if peer in row.results]
        axes.scatter([x for x, _ in points], [y for _, y in points], marker=marker, label=peer.title(), zorder=2)
    axes.set(xscale="log", xlabel="Times as fast as the peer (left of the line, Tinct is slower)")
    axes.set_xticks([1, 2, 5, 10, 20, 50, 100], ["1", "2", "5", "10", "20", "50", "100"])
    axes.set_yticks(range(len(rows)), [row.name for row in rows])
    axes.axvline(1, color="black", linewidth=1)
    axes.grid(color="0.9")
    axes.legend(loc="lower right")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", type=Path, default=WORKLOADS)
    parser.add_argument("--without", action="append", default=[], choices=PEERS[1:], help="leave a peer out")
    parser.add_argument("--scale", type=float, default=1, help="multiply each workload's N")
    parser.add_argument("--steps", type=int, default=15, help="timed steps in a round, of which the median counts")
    parser.add_argument("--rounds", type=int, default=2, help="rounds, of which the best counts")
    parser.add_argument("--chart", type=Path, help="also draw the speed-ups, as .png or .svg")
    options = parser.parse_args()
    peers = options.peers = [peer for peer in PEERS if peer not in options.without]

    names = [f"{name.title()}, ms" for name in ("tinct", *peers)]
    print_heading("Workload", *names, "x Taichi", "x best other", "First step: Tinct, ms", "Taichi, ms")
    rows = []
    for path in options.workloads:
        rows.append(compare(path, options))
        print_times(rows[-1], peers)
    print_summary(rows, peers)
    print_bandwidths(rows)
    if options.chart:
        draw_chart(rows, peers, options.chart)


if __name__ == "__main__":
    main()
