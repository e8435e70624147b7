import jax
import jax.numpy as jnp
import numpy as np
import pytest
from common import assert_close


@pytest.fixture(autouse=True)
def exact_products():
    with jax.default_matmul_precision("highest"):
        yield


def test_the_default_device_is_the_gpu():
    assert jax.devices()[0].platform == "gpu"


def test_elementwise(x, y):
    assert_close(jax.jit(lambda x, y: 2 * x + jnp.tanh(y))(x, y), 2 * x + np.tanh(y))


def test_reduction(x):
    assert_close(jnp.sum(x), x.sum())


def test_softmax(a):
    assert_close(jax.nn.softmax(a), np.exp(a) / np.exp(a).sum(axis=1, keepdims=True))


def test_matmul(a, b):
    assert_close(jnp.dot(a, b), a @ b)


def test_half_precision_matmul(a, b):
    with jax.default_matmul_precision("default"):
        product = jnp.dot(a.astype(np.float16), b.astype(np.float16), preferred_element_type=jnp.float32)
    assert_close(product, a.astype(np.float16).astype(np.float32) @ b.astype(np.float16).astype(np.float32))


def test_a_matmul_that_is_large_enough_for_xlas_own_kernel():
    ones = np.ones((128, 128), np.float32)
    with jax.default_matmul_precision("default"):
        product = jax.jit(lambda a, b: a.astype(jnp.bfloat16) @ b.astype(jnp.bfloat16))(ones, ones)
    assert_close(product.astype(np.float32), ones @ ones)


def test_gradient(a, b):
    gradient = jax.jit(jax.grad(lambda a, b: jnp.sum((a @ b) ** 2)))(a, b)
    np.testing.assert_allclose(gradient, 2 * (a @ b) @ b.T, rtol=1e-3, atol=1e-3)


def test_convolution(a, b):
    window = b[:3, :3]
    expected = sum(window[i, j] * a[i : i + 35, j : j + 43] for i in range(3) for j in range(3))
    assert_close(jax.lax.conv(a[None, None], window[None, None], (1, 1), "VALID")[0, 0], expected)


def test_sort_and_prefix_sum(x):
    assert_close(jnp.sort(x), np.sort(x))
    assert_close(jnp.cumsum(x), x.cumsum())


def test_loop(x):
    assert_close(jax.lax.fori_loop(0, 5, lambda i, value: value + i, x), x + 10)


def test_random_numbers_are_those_of_the_cpu():
    on_gpu = jax.random.uniform(jax.random.key(7), (100,))
    with jax.default_device(jax.devices("cpu")[0]):
        assert_close(on_gpu, jax.random.uniform(jax.random.key(7), (100,)))
