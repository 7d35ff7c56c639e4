"""The array type of the numerical code."""

from typing import Any

import numpy as np

Array = np.ndarray[Any, np.dtype[Any]]
