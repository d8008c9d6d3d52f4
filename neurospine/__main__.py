import sys

from neurospine.cli import main

sys.exit(main())
