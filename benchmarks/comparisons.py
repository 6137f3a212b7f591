"""False verdicts in simulated A/A tests, and what breakdowns add to a night. All data is synthetic.

python -m benchmarks.comparisons [verdicts] [breakdowns] [--users N]
"""

import argparse
import shutil
from pathlib import Path

from benchmarks.harness import CLICKS_CONFIG, EVE, LAST_DAY, Cost, deliver, measure_cli, project, synthetic_app
from tests.comparisons.simulations import METRICS, false_verdicts

_ATTRIBUTES = CLICKS_CONFIG.replace(
    'kind = "events"', 'kind = "events"\nattributes = { platform = "os", app_version = "version" }'
).replace('kind = "users"', 'kind = "users"\nattributes = { arm = "onboarding" }')
_BREAKDOWNS = 'breakdowns = ["platform", "app_version", "arm", ["segment", "platform"]]\n'


def verdicts() -> None:
    print("1,000 A/A tests read on 90 nights: the share that ever give a verdict (and that a fixed-sample test would)")
    designs = {"10 a night": (10, 0.5, False), "40, 10% treated": (40, 0.1, False), "10, adjusted": (10, 0.5, True)}
    print(f"{'':<22}" + "".join(f"{name:>18}" for name in designs))
    for metric in METRICS:
        rates = (false_verdicts(metric, users, share, adjust=adjust) for users, share, adjust in designs.values())
        print(f"{metric:<22}" + "".join(f"{f'{ours:.1%} ({fixed:.0%})':>18}" for ours, fixed in rates), flush=True)


def breakdowns(users: int) -> None:
    app = synthetic_app(users, 1310, users * 10_000_000 // 58_000)
    plain, attributes, split = (
        _night(app, settings) for settings in (CLICKS_CONFIG, _ATTRIBUTES, _BREAKDOWNS + _ATTRIBUTES)
    )
    print(f"{'no attributes':<34}{plain}")
    for name, cost in (("three attributes", attributes), ("by each of them, and by a pair", split)):
        time, cpu = cost.seconds / plain.seconds, cost.cpu_seconds / plain.cpu_seconds
        print(f"{name:<34}{cost}: {time:.2f} times the time, {cpu:.2f} the CPU")


def _night(app: Path, settings: str) -> Cost:
    """The faster of two tries of the night after a first build."""
    with project(app, settings) as config:
        lake, saved = config.parent / "lake", config.parent / "saved"
        deliver(app, config, EVE)
        measure_cli(config, "run", "--date", EVE)
        deliver(app, config, LAST_DAY)
        shutil.copytree(lake, saved, symlinks=True)
        first = measure_cli(config, "run", "--date", LAST_DAY)
        shutil.rmtree(lake)
        saved.rename(lake)
        return min(first, measure_cli(config, "run", "--date", LAST_DAY), key=lambda cost: cost.seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["verdicts", "breakdowns"])
    parser.add_argument("--users", type=int, default=58_000)
    arguments = parser.parse_args()
    if "verdicts" in arguments.parts:
        verdicts()
    if "breakdowns" in arguments.parts:
        breakdowns(arguments.users)
