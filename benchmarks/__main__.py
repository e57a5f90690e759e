"""Run the benchmarks, and print a Markdown table."""

import argparse
from importlib import import_module

MODULES = (
    "headline",
    "linear",
    "targets",
    "stacking",
    "graph_model",
    "node_statistics",
    "isfc",
    "network_statistic",
    "rsa",
    "explanations",
    "extraction",
    "reading",
    "recognition",
    "commands",
    "decoding",
    "shared_machine",
    "scale",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help=(f"any of {', '.join(MODULES)}; by default all. biobank and gpu run only when named"),
    )
    print(
        "| Job | mindprint | Peak memory | Peer | Peer's time | Ratio | Agreement "
        "|\n|---|---|---|---|---|---|---|"
    )
    for name in parser.parse_args().names or MODULES:
        for row in import_module(f"benchmarks.{name}").run():
            peak = f"{row.peak_mb:,.0f} MB" if row.peak_mb else ""
            peer = (
                (f"{float(f'{row.peer_s:.3g}'):,g} s", f"{row.peer_s / row.ours_s:,.1f}")
                if row.peer_s
                else ("", "")
            )
            print(
                "|",
                " | ".join([row.job, f"{row.ours_s:.3g} s", peak, row.peer, *peer, row.agreement]),
                "|",
                flush=True,
            )


main()
