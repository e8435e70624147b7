// Every table that this build has. FOR_EACH_TABLE(X) gives X its library, and the macro that lists its slots.
#pragma once

#include "cushim/api/blas.hpp"
#include "cushim/api/blas_lt.hpp"
#include "cushim/api/dnn.hpp"
#include "cushim/api/driver.hpp"
#include "cushim/api/nvrtc.hpp"
#include "cushim/config.h"

#if CUSHIM_HAVE_FFT
#include "cushim/api/fft.hpp"
#endif
#if CUSHIM_HAVE_RAND
#include "cushim/api/rand.hpp"
#endif
#if CUSHIM_HAVE_SPARSE
#include "cushim/api/sparse.hpp"
#endif
#if CUSHIM_HAVE_SOLVER
#include "cushim/api/solver.hpp"
#endif
#if CUSHIM_HAVE_NCCL
#include "cushim/api/nccl.hpp"
#endif
#if CUSHIM_HAVE_NVML
#include "cushim/api/nvml.hpp"
#endif
#if CUSHIM_HAVE_JIT_LINK
#include "cushim/api/jit_link.hpp"
#endif
#if CUSHIM_HAVE_CUDART
#include "cushim/api/cudart.hpp"
#endif

#define TABLE_IF_0(X, library, NAME)
#define TABLE_IF_1(X, library, NAME) X(library, CUSHIM_PRIVATE_EACH_##NAME##_SLOT)
#define TABLE_IF(have) TABLE_IF_##have
#define TABLE_IF_EXPANDED(have) TABLE_IF(have)
#define TABLE(X, library, NAME) TABLE_IF_EXPANDED(CUSHIM_HAVE_##NAME)(X, library, NAME)
// clang-format off
#define FOR_EACH_TABLE(X) \
  TABLE(X, driver, DRIVER) TABLE(X, blas, BLAS) TABLE(X, blas_lt, BLAS_LT) TABLE(X, dnn, DNN) TABLE(X, nvrtc, NVRTC) \
  TABLE(X, fft, FFT) TABLE(X, rand, RAND) TABLE(X, sparse, SPARSE) TABLE(X, solver, SOLVER) TABLE(X, nccl, NCCL) \
  TABLE(X, nvml, NVML) TABLE(X, jit_link, JIT_LINK) TABLE(X, cudart, CUDART)
// clang-format on
