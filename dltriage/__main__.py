import sys

from dltriage.cli import main

sys.exit(main())
