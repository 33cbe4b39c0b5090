import sys

from kickabout.cli.main import main

sys.exit(main())
