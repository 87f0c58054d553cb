import sys

from forager_abm.cli import main

if __name__ == "__main__":
    sys.exit(main())
