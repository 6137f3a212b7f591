import sys

from pulsepath.cli import main

sys.exit(main())
