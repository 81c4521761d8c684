"""Array types used throughout. Expression matrices are genes x samples, proportions types x samples."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Index = NDArray[np.intp]
Mask = NDArray[np.bool_]
Names = NDArray[np.str_]
