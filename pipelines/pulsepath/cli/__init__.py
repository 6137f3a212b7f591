"""The command line. Commands import what they need when they run, so `--help` stays quick."""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Sequence

from pulsepath.cli.parser import build_parser
from pulsepath.errors import PulsepathError


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    from pulsepath.cli import commands

    atexit.register(gc.freeze)  # or Python spends seconds on its way out, collecting the libraries' objects
    log, progress = logging.getLogger("pulsepath"), logging.StreamHandler(sys.stderr)
    log.addHandler(progress)
    log.setLevel(logging.DEBUG if arguments.verbose else logging.INFO)
    try:
        return getattr(commands, arguments.command)(arguments) or 0
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (PulsepathError, OSError) as error:
        if arguments.verbose:
            log.exception("")
        print(f"pulsepath: {error}", file=sys.stderr)
        return getattr(error, "exit_status", 1)
    except KeyboardInterrupt:
        print("pulsepath: interrupted; the last published version is intact", file=sys.stderr)
        return 130
    finally:
        log.removeHandler(progress)
