// The jobs of the libraries that the doctor loads only when they are required.
#include "base/text.hpp"
#include "cli/workloads.hpp"
#include "cushim/config.h"
#include "loader/bindings.hpp"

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

namespace cushim::cli {

Result<void> check_fft() {
#if CUSHIM_HAVE_FFT
  CUSHIM_LET(bound, current_stream()->context().bind());
  CUSHIM_LET(signal, Buffer::from(Floats{1, 0, 2, 0, 3, 0, 4, 0}));
  auto* values = static_cast<cufftComplex*>(signal.data());
  CUSHIM_LET(plan, create<cufftHandle>());
  std::size_t workspace_bytes = 0;
  CUSHIM_CALL(fft, cufftMakePlan1d, plan.get(), 4, CUFFT_C2C, 1, &workspace_bytes);
  CUSHIM_CALL(fft, cufftExecC2C, plan.get(), values, values, CUFFT_FORWARD);
  return compare(signal, {10, 0, -2, 2, -2, 0, -2, -2});
#else
  return without_header(Library::fft);
#endif
}

Result<void> check_rand() {
#if CUSHIM_HAVE_RAND
  // Sobol's sequence is the one output of cuRAND that is known beforehand.
  CUSHIM_LET(bound, current_stream()->context().bind());
  CUSHIM_LET(numbers, Buffer::allocate(4 * sizeof(unsigned)));
  CUSHIM_LET(generator, create<curandGenerator_t>(CURAND_RNG_QUASI_SOBOL32));
  CUSHIM_CALL(rand, curandGenerate, generator.get(), static_cast<unsigned*>(numbers.data()), 4);
  CUSHIM_LET(values, numbers.to_vector<unsigned>());
  if (values == std::vector<unsigned>{0, 0x80000000, 0xc0000000, 0x40000000}) return {};
  return Error(Reason::call_failed, Library::rand, "the numbers are not Sobol's sequence");
#else
  return without_header(Library::rand);
#endif
}

Result<void> check_sparse() {
#if CUSHIM_HAVE_SPARSE
  CUSHIM_LET(handle, sparse());
  CUSHIM_LET(row_starts, Buffer::from(std::vector{0, 2, 3}));
  CUSHIM_LET(columns, Buffer::from(std::vector{0, 1, 1}));
  CUSHIM_LET(entries, Buffer::from(Floats{1, 2, 3}));
  CUSHIM_LET(x, Buffer::from(Floats{4, 5}));
  CUSHIM_LET(y, Buffer::from(Floats{0, 0}));
  CUSHIM_LET(matrix, by_cusparseCreateCsr::create<cusparseSpMatDescr_t>(
                         2, 2, 3, row_starts.data(), columns.data(), entries.data(), CUSPARSE_INDEX_32I,
                         CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
  CUSHIM_LET(input, create<cusparseDnVecDescr_t>(2, x.data(), CUDA_R_32F));
  CUSHIM_LET(output, create<cusparseDnVecDescr_t>(2, y.data(), CUDA_R_32F));
  const float one = 1, zero = 0;
  std::size_t bytes = 0;
  CUSHIM_CALL(sparse, cusparseSpMV_bufferSize, handle.get(), CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix.get(),
              input.get(), &zero, output.get(), CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, &bytes);
  CUSHIM_LET(scratch, Buffer::allocate(bytes));
  CUSHIM_CALL(sparse, cusparseSpMV, handle.get(), CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix.get(), input.get(),
              &zero, output.get(), CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, scratch.data());
  return compare(y, {14, 15});
#else
  return without_header(Library::sparse);
#endif
}

Result<void> check_solver() {
#if CUSHIM_HAVE_SOLVER
  CUSHIM_LET(handle, solver());
  CUSHIM_LET(matrix, Buffer::from(Floats{4, 8, 2, 6}));
  CUSHIM_LET(outcome, Buffer::allocate(sizeof(int)));
  auto* values = static_cast<float*>(matrix.data());
  int count = 0;
  CUSHIM_CALL(solver, cusolverDnSgetrf_bufferSize, handle.get(), 2, 2, values, 2, &count);
  CUSHIM_LET(scratch, Buffer::allocate(static_cast<std::size_t>(count) * sizeof(float)));
  CUSHIM_CALL(solver, cusolverDnSgetrf, handle.get(), 2, 2, values, 2, static_cast<float*>(scratch.data()), nullptr,
              static_cast<int*>(outcome.data()));
  return compare(matrix, {4, 2, 2, 2});  // L and U, without pivoting
#else
  return without_header(Library::solver);
#endif
}

Result<void> check_nccl() {
#if CUSHIM_HAVE_NCCL
  CUSHIM_LET(stream, current_stream());
  CUSHIM_LET(bound, stream.context().bind());
  CUSHIM_LET(input, Buffer::from(Floats{1, 2, 3}));
  CUSHIM_LET(output, Buffer::allocate(input.size()));
  const int device = stream.context().ordinal();
  ncclComm_t alone = nullptr;
  CUSHIM_CALL(nccl, ncclCommInitAll, &alone, 1, &device);
  CUSHIM_CALL(nccl, ncclAllReduce, input.data(), output.data(), 3, ncclFloat, ncclSum, alone, stream.native());
  CUSHIM_TRY(compare(output, {1, 2, 3}));
  CUSHIM_CALL(nccl, ncclCommDestroy, alone);  // which ends its threads
  return {};
#else
  return without_header(Library::nccl);
#endif
}

Result<void> check_nvml() {
#if CUSHIM_HAVE_NVML
  unsigned count = 0;
  CUSHIM_CALL(nvml, nvmlInit);
  CUSHIM_CALL(nvml, nvmlDeviceGetCount, &count);
  if (count == 0) return Error(Reason::no_device, Library::nvml, "NVML sees no GPU");
  for (unsigned index = 0; index < count; ++index) {
    nvmlDevice_t device = nullptr;
    char uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE] = "";
    CUSHIM_CALL(nvml, nvmlDeviceGetHandleByIndex, index, &device);
    CUSHIM_CALL(nvml, nvmlDeviceGetUUID, device, uuid, sizeof uuid);
    if (!std::string_view(uuid).starts_with("GPU-")) {
      return Error(Reason::call_failed, Library::nvml, cat("GPU ", index, " has the UUID \"", uuid, "\""));
    }
  }
  return {};
#else
  return without_header(Library::nvml);
#endif
}

Result<void> check_jit_link() {
#if CUSHIM_HAVE_JIT_LINK
  const std::string header = ptx_target(75, {12, 0}).header();
  const char* options[] = {"-arch=sm_75"};
  CUSHIM_LET(linker, create<nvJitLinkHandle>(1, options));
  for (const char* unit :
       {".extern .func callee(); .visible .entry caller() { call callee; }", ".visible .func callee() { ret; }"}) {
    const std::string ptx = header + unit;
    CUSHIM_CALL(jit_link, nvJitLinkAddData, linker.get(), NVJITLINK_INPUT_PTX, ptx.c_str(), ptx.size() + 1, "check");
  }
  CUSHIM_CALL(jit_link, nvJitLinkComplete, linker.get());
  std::size_t size = 0;
  CUSHIM_CALL(jit_link, nvJitLinkGetLinkedCubinSize, linker.get(), &size);
  std::string cubin(size, '\0');
  CUSHIM_CALL(jit_link, nvJitLinkGetLinkedCubin, linker.get(), cubin.data());
  if (cubin.starts_with("\177ELF") && contains(cubin, "caller")) return {};
  return Error(Reason::call_failed, Library::jit_link, "what was linked is no cubin");
#else
  return without_header(Library::jit_link);
#endif
}

// Through plain types, which every major of cudart shares.
Result<void> check_cudart() {
  constexpr int device_to_device = 3;  // cudaMemcpyDeviceToDevice
  const nv::Binding<int(void*, const void*, std::size_t, int, CUstream)> copy(Library::cudart, "cudaMemcpyAsync");
  CUSHIM_LET(stream, current_stream());
  CUSHIM_LET(bound, stream.context().bind());
  CUSHIM_LET(source, Buffer::from(Floats{1, 2, 3}));
  CUSHIM_LET(target, Buffer::allocate(source.size()));
  CUSHIM_TRY(copy(target.data(), source.data(), source.size(), device_to_device, stream.native()));
  return compare(target, {1, 2, 3});
}

}  // namespace cushim::cli
