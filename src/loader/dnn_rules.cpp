// cuDNN opens its parts and cuBLASLt late, and aborts the process over one that is missing. So all are loaded first.
#include <algorithm>

#include "loader/catalogue.hpp"
#include "loader/rules.hpp"
#include "loader/selection.hpp"
#include "loader/try.hpp"
#include "platform/text.hpp"

namespace cushim::loader {
namespace {

/// In the order in which they need each other, and then any that a later release has added.
std::vector<std::string> part_names(const Candidate& front) {
  const int major = entry(Library::dnn).majors[0];
  std::vector<std::string> names =
      split(major == 8 ? "ops_infer ops_train cnn_infer cnn_train adv_infer adv_train"
                       : "graph ops cnn adv heuristic engines_precompiled engines_runtime_compiled",
            " ");
  for (std::string& name : names) name = versioned_name(cat("cudnn_", name), major);
  const std::string pattern = versioned_name("cudnn_*", major);
  const std::string start = pattern.substr(0, pattern.find('*')), end = pattern.substr(pattern.find('*') + 1);
  for (std::string& name : platform::list_folder(front.folder(), start)) {
    if (name.ends_with(end) && std::count(names.begin(), names.end(), name) == 0) names.push_back(std::move(name));
  }
  return names;
}

/// Nothing in its headers tells, but a build is installed with the cuBLASLt of its own CUDA: beside it, or in the next
/// wheel.
bool seems_for_cuda_13(const Candidate& front) {
  const std::string home = platform::parent(front.real_path);
  const auto has_blas_lt = [&](int major, const char* wheel) {
    const std::string name = versioned_name("cublasLt", major);
    return platform::exists(platform::join(home, name)) ||
           platform::exists(platform::join(home, cat("../../", wheel, "/", name)));
  };
  if (has_blas_lt(12, platform::is_windows ? "cublas/bin" : "cublas/lib")) return false;
  return has_blas_lt(13, platform::is_windows ? "cu13/bin/x86_64" : "cu13/lib") || contains(home, "cuda-13") ||
         contains(home, "bin\\13.");
}

Result<void> check_dnn(Plan& plan, const Host& host) {
  const Candidate& front = plan.file;
  if (front.binary.simulated) return {};
  for (const std::string& name : part_names(front)) {
    Result<Candidate> part = examine_sibling(Library::dnn, front, name);
    if (!part && part.error().reason() == Reason::not_found) {
      return Error(Reason::missing_dependency, Library::dnn,
                   cat(front.path, " needs its part ", name, ", which is not beside it"),
                   "reinstall cuDNN, and keep all its files in one folder");
    }
    CUSHIM_TRY(part);
    CUSHIM_TRY(check_file_versions(Library::dnn, front, *part));
    plan.companions.push_back(std::move(*part));
  }
  // Its parts cannot be unloaded, so a hint that they are for the wrong CUDA is worth heeding beforehand.
  if (!check_cuda_major(Library::dnn, front, 13, host) && seems_for_cuda_13(front))
    plan.doubt = "it seems to be for CUDA 13";
  return {};
}

Version dnn_version(std::size_t number) {
  const int value = static_cast<int>(number), scale = value >= 90000 ? 10000 : 1000;
  return {value / scale, value % scale / 100, value % 100};
}

/// 0.0 if the part does not tell.
Version part_version(platform::LibraryHandle part) {
  // These are not documented, and their form is known for cuDNN 9 alone.
  for (const char* variable : {"cudnn_adv_infer_version", "cudnn_ops_infer_version", "cudnn_graph_version"}) {
    const void* number = platform::find_symbol(part, variable);
    if (number && *static_cast<const int*>(number) >> 16 == 9) {
      const int packed = *static_cast<const int*>(number);  // 0x090e00 is 9.14.0
      return {packed >> 16, packed >> 8 & 0xff, packed & 0xff};
    }
  }
  const auto get = function_in<std::size_t()>(part, "cudnnGetVersion");
  return get ? dnn_version(get()) : Version{};
}

Result<void> load_its_blas_lt(const Attempt& attempt, Host host) {
  const Candidate& front = attempt.plan.file;
  const auto get = function_in<std::size_t()>(attempt.handle, "cudnnGetCudartVersion");
  host.only_major = get ? static_cast<int>(get() / 1000) : 0;
  CUSHIM_TRY(check_cuda_major(Library::dnn, front, host.only_major, host));
  const Finding lt = select(Library::blas_lt, host, Goal::load);
  if (!lt.error) return {};
  return Error(lt.transient ? lt.error->reason() : Reason::missing_dependency, Library::dnn,
               cat(front.path, " needs the cuBLASLt of CUDA ", host.only_major, ", but ", lt.error->message()),
               cat("install cuBLAS ", host.only_major, ", or the build of cuDNN for the CUDA that you have"));
}

Result<Version> verify_dnn(const Attempt& attempt, const Host& host) {
  const Plan& plan = attempt.plan;
  const Version version = dnn_version(function_in<std::size_t()>(attempt.handle, "cudnnGetVersion")());
  CUSHIM_TRY(check_loadable_major(Library::dnn, plan.file, version.major));
  for (std::size_t i = 0; i < plan.companions.size(); ++i) {
    const Version part = part_version(attempt.companions[i]);
    if (part.major != 0 && part != version)
      return mixed_set(Library::dnn, plan.file, version, plan.companions[i], part);
  }
  if (!plan.file.binary.simulated) CUSHIM_TRY(load_its_blas_lt(attempt, host));
  return version;
}

}  // namespace

const Rules dnn_rules{check_dnn, verify_dnn};

}  // namespace cushim::loader
