"""tinygrad's f16 matmul, which it lowers to mma.sync."""

import numpy as np
from tinygrad import Tensor


def test_f16_matmul():
    random = np.random.default_rng(1)
    a, b = (random.integers(-4, 5, shape).astype(np.float16) for shape in ((128, 96), (96, 64)))
    np.testing.assert_array_equal((Tensor(a) @ Tensor(b)).numpy(), a @ b)
