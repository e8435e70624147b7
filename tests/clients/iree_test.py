import iree.compiler
import iree.runtime
import numpy as np
from common import assert_close

PROGRAM = """
func.func @add(%x: tensor<1003xf32>, %y: tensor<1003xf32>) -> tensor<1003xf32> {
  %sum = arith.addf %x, %y : tensor<1003xf32>
  return %sum : tensor<1003xf32>
}
func.func @matmul(%a: tensor<37x45xf32>, %b: tensor<45x29xf32>) -> tensor<37x29xf32> {
  %zeros = arith.constant dense<0.0> : tensor<37x29xf32>
  %c = linalg.matmul ins(%a, %b : tensor<37x45xf32>, tensor<45x29xf32>)
                     outs(%zeros : tensor<37x29xf32>) -> tensor<37x29xf32>
  return %c : tensor<37x29xf32>
}
func.func @softmax(%a: tensor<37x45xf32>) -> tensor<37x45xf32> {
  %empty = tensor.empty() : tensor<37x45xf32>
  %result = linalg.softmax dimension(1) ins(%a : tensor<37x45xf32>)
                           outs(%empty : tensor<37x45xf32>) -> tensor<37x45xf32>
  return %result : tensor<37x45xf32>
}
"""


def test_elementwise_matmul_and_softmax(x, y, a, b):
    binary = iree.compiler.compile_str(PROGRAM, target_backends=["cuda"])
    module = iree.runtime.load_vm_flatbuffer(binary, driver="cuda")
    assert_close(module.add(x, y).to_host(), x + y)
    assert_close(module.matmul(a, b).to_host(), a @ b)
    assert_close(module.softmax(a).to_host(), np.exp(a) / np.exp(a).sum(axis=1, keepdims=True))
