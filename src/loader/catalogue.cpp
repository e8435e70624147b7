#include "loader/catalogue.hpp"

#include "cushim_config.h"
#include "loader/rules.hpp"
#include "platform/system.hpp"
#include "platform/text.hpp"

namespace cushim::loader {
namespace {

constexpr Entry entries[library_count] = {
    {.title = "the NVIDIA driver",
     .words = "driver cuda libcuda nvcuda gpu",
     .variable = "CUSHIM_DRIVER_PATH",
     .stem = "cuda",
     .majors = {1, 0},
     .other_major = 0,
     .wheel = nullptr,
     .required = "cuInit cuDriverGetVersion cuDeviceGetCount",
     .build_option = "cuda",
     .compiled_in = CUSHIM_HAVE_DRIVER,
     .needs_driver = false,
     .rules = &driver_rules},
    {.title = "cuBLAS",
     .words = "blas cublas libcublas",
     .variable = "CUSHIM_BLAS_PATH",
     .stem = "cublas",
     .majors = {13, 12},
     .other_major = 11,
     .wheel = "cublas",
     .required = "cublasCreate_v2 cublasDestroy_v2",
     .build_option = "cublas",
     .compiled_in = CUSHIM_HAVE_BLAS,
     .needs_driver = true,
     .rules = &blas_rules},
    {.title = "cuBLASLt",
     .words = "blaslt cublaslt libcublaslt",
     .variable = "CUSHIM_BLAS_LT_PATH",
     .stem = "cublasLt",
     .majors = {13, 12},
     .other_major = 11,
     .wheel = "cublas",
     .required = "cublasLtCreate cublasLtDestroy",
     .build_option = "cublas",
     .compiled_in = CUSHIM_HAVE_BLAS_LT,
     .needs_driver = true,
     .rules = &blas_lt_rules},
    {.title = "cuDNN",
     .words = "dnn cudnn libcudnn",
     .variable = "CUSHIM_DNN_PATH",
     .stem = "cudnn",
     .majors = {CUSHIM_CUDNN_MAJOR, 0},  // 8 and 9 number their errors differently
     .other_major = CUSHIM_CUDNN_MAJOR == 8 ? 9 : 8,
     .wheel = "cudnn",
     .required = "cudnnCreate cudnnDestroy cudnnGetVersion",
     .build_option = "cudnn",
     .compiled_in = CUSHIM_HAVE_DNN,
     .needs_driver = true,
     .rules = &dnn_rules},
    {.title = "NVRTC",
     .words = "nvrtc libnvrtc",
     .variable = "CUSHIM_NVRTC_PATH",
     .stem = "nvrtc",
     .majors = {13, 12},
     .other_major = 0,
     .wheel = "cuda_nvrtc",
     .required = "nvrtcVersion nvrtcCreateProgram nvrtcCompileProgram",
     .build_option = "nvrtc",
     .compiled_in = CUSHIM_HAVE_NVRTC,
     .needs_driver = false,
     .rules = &nvrtc_rules},
};

}  // namespace

const Entry& entry(Library library) { return entries[index_of(library)]; }

std::string versioned_name(std::string_view stem, int major) {
  if (platform::is_linux) return cat("lib", stem, ".so.", major);
  if (platform::is_macos) return cat("lib", stem, ".", major, ".dylib");
  if (stem == "cuda") return "nvcuda.dll";
  return cat(stem, "64_", major, stem == "nvrtc" ? "0_0.dll" : ".dll");
}

std::string unversioned_name(std::string_view stem) {
  return platform::is_windows ? "" : cat("lib", stem, platform::is_macos ? ".dylib" : ".so");
}

std::optional<Library> library_named(std::string_view word) {
  std::string bare = lowercase(word);
  std::erase_if(bare, [](char letter) { return letter == '_' || letter == '-'; });
  for (const Library library : all_libraries) {
    for (const std::string& known : split(entry(library).words, " ")) {
      if (bare == known) return library;
    }
  }
  return std::nullopt;
}

}  // namespace cushim::loader
