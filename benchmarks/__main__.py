"""Run the benchmarks and print Markdown tables. Nothing else should run meanwhile."""

import argparse
import os
from importlib import import_module

# A kernel forced on OpenBLAS would slow the baselines. It is read when NumPy is first imported.
for setting in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(setting, None)
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # as the `ecotone` command does

PARTS = ("paper", "real", "shapes", "scale", "maps", "interfaces", "inference")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--device", default="cpu", help="cpu, cuda or cuda:N")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(unknown)}")
    for part in options.parts or PARTS:
        print(f"\n## {part}\n", flush=True)
        if part == "inference":
            import_module("benchmarks.inference").main(options.device)
        elif part == "maps":
            timing = import_module("benchmarks.timing")
            import_module("benchmarks.maps").main(study=str(timing.simulated_study(timing.PAPER)))
        elif part == "interfaces":
            import_module("benchmarks.interfaces").main()
        else:
            getattr(import_module("benchmarks.studies"), part)(options.device)


if __name__ == "__main__":
    main()
