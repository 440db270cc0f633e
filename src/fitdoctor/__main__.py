import sys

from fitdoctor.cli import main

sys.exit(main())
