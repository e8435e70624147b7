import numpy as np
import tvm
from common import assert_close
from tvm import te
from tvm.s_tir import Schedule


def run(inputs, result, *arrays):
    """Gives each element of the result a thread."""
    schedule = Schedule(te.create_prim_func([*inputs, result]))
    loops = schedule.get_loops(schedule.get_sblock(result.op.name))[: len(result.shape)]
    blocks, threads = schedule.split(schedule.fuse(*loops), [None, 128])
    schedule.bind(blocks, "blockIdx.x")
    schedule.bind(threads, "threadIdx.x")
    kernel = tvm.compile(schedule.mod, target="cuda")
    output = tvm.runtime.empty([int(size) for size in result.shape], "float32", tvm.cuda())
    kernel(*(tvm.runtime.tensor(array, tvm.cuda()) for array in arrays), output)
    return output.numpy()


def test_elementwise(x, y):
    left, right = te.placeholder(x.shape, name="x"), te.placeholder(y.shape, name="y")
    result = te.compute(x.shape, lambda i: 2 * left[i] + te.exp(right[i]), name="result")
    assert_close(run([left, right], result, x, y), 2 * x + np.exp(y))


def test_matmul(a, b):
    left, right = te.placeholder(a.shape, name="a"), te.placeholder(b.shape, name="b")
    k = te.reduce_axis((0, 45), name="k")
    result = te.compute((37, 29), lambda i, j: te.sum(left[i, k] * right[k, j], axis=k), name="result")
    assert_close(run([left, right], result, a, b), a @ b)
