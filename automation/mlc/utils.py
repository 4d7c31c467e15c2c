"""`from mlc import utils`, as community scripts write it."""

import sys

from mlc.compat import utils

sys.modules[__name__] = utils
