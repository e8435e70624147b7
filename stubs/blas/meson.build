stub_sources += {
  'blas_lt': files('lt_descriptors.cpp', 'lt_matmul.cpp'),
  'blas': files('gemm.cpp', 'handle.cpp', 'vectors.cpp'),
}
