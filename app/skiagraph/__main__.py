import sys

from skiagraph.cli import main

sys.exit(main())
