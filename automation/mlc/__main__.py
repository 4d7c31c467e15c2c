import sys

from mlc.cli.main import main

sys.exit(main(sys.argv[1:]))
