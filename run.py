#!/usr/bin/env python3
"""Set Skiagraph up in .venv on first use, and run it.

python run.py [ARGS]                the same as: skiagraph [ARGS]
python run.py test [PYTEST ARGS]    lint, types and all tests
python run.py setup                 only set up, and try again whatever failed before
"""

import os
import sys

if __name__ == "__main__":
    # This file must parse on any Python, so that an old one gets as far as this message.
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.stderr.write(
            "Skiagraph needs Python 3.11 or later, and this is " + sys.version.split()[0] + ".\n"
        )
        sys.exit(2)
    root = os.path.dirname(os.path.realpath(__file__))  # noqa: PTH120
    sys.path[:0] = [root, os.path.join(root, "app")]  # noqa: PTH118

    from bootstrap.main import main

    sys.exit(main(sys.argv[1:]))
