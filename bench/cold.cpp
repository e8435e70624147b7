// What happens once in a process. The argument names the figure.
#include <dlfcn.h>

#include <map>
#include <thread>

#include "cushim/api/driver.hpp"
#include "cushim/cushim.hpp"
#include "loader/load.hpp"
#include "measure.hpp"

namespace {

using namespace cushim;

void bare_init() {
  print_time([] {
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    int count = 0;
    must(driver && reinterpret_cast<decltype(&cuInit)>(dlsym(driver, "cuInit"))(0) == 0);
    must(reinterpret_cast<decltype(&cuDeviceGetCount)>(dlsym(driver, "cuDeviceGetCount"))(&count) == 0);
  });
}

template <Library library>
void find() {
  print_time([] { must(loader::locate(library).info.has_value()); });
}

void compile(const CudaSource& source) {
  print_time([&] { must(compile_to_ptx(source, "sm_90").has_value()); });
}

void compile_plain() {
  compile({"extern \"C\" __global__ void k(float* x, float a) { x[threadIdx.x] = a * x[threadIdx.x] + 1; }"});
}

void compile_fp16() {
  compile({"#include <cuda_fp16.h>\nextern \"C\" __global__ void k(__half* x) { *x = __hadd(*x, *x); }"});
}

void peek() {
  print_time([] { must(peek_device_count().value() > 0); });
}

template <class Body>
void on_16_threads(const Body& body) {
  must(is_available());
  print_time([&] {
    std::vector<std::jthread> threads(16);
    for (std::jthread& thread : threads) thread = std::jthread(body);
  });
}

void print_device_memory() {
  std::size_t free = 0, total = 0;
  must(api::driver().cuMemGetInfo(&free, &total) == 0);
  std::printf("device_bytes %zu\n", total - free);
}

void kernels_shared() {
  on_16_threads([] {
    const StreamGuard guard(context()->thread_stream().value());
    with_kernel(
        "k", "k", [](const PtxTarget&) { return empty_ptx; },
        [](const Kernel& kernel, const Stream& stream) {
          kernel.launch(stream, {1, 1}, nullptr, 0).value();
          return stream.synchronize();
        })
        .value();
  });
  const auto bound = context()->bind();
  print_device_memory();
}

void kernels_apart() {
  std::atomic<CUcontext> last = nullptr;
  on_16_threads([&] {
    const auto& cu = api::driver();
    CUcontext own = nullptr;
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    void* zero = nullptr;
    void* arguments[] = {&zero, &zero};
#if CUDA_VERSION >= 13000
    must(cu.cuCtxCreate(&own, nullptr, 0, 0) == 0);
#else
    must(cu.cuCtxCreate(&own, 0, 0) == 0);
#endif
    must(cu.cuModuleLoadData(&module, empty_ptx) == 0 && cu.cuModuleGetFunction(&function, module, "k") == 0);
    must(cu.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr) == 0 &&
         cu.cuCtxSynchronize() == 0);
    last = own;
  });
  api::driver().cuCtxSetCurrent(last);
  print_device_memory();
}

}  // namespace

int main(int, char** arguments) {  // NOLINT(bugprone-exception-escape)
  const std::map<std::string, void (*)()> figures{
      {"bare_init", bare_init},           {"find_cublasLt", find<Library::blas_lt>},
      {"find_cudnn", find<Library::dnn>}, {"compile_plain", compile_plain},
      {"compile_fp16", compile_fp16},     {"peek", peek},
      {"kernels_shared", kernels_shared}, {"kernels_apart", kernels_apart}};
  figures.at(arguments[1])();
}
