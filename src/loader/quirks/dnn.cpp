// cuDNN opens its parts and cuBLASLt late, and aborts the process over one that is missing. So all are loaded first.
#include <algorithm>

#include "base/text.hpp"
#include "loader/common/settings.hpp"
#include "loader/quirks/rules.hpp"
#include "loader/quirks/sets.hpp"
#include "platform/process.hpp"

namespace cushim::loader {
namespace {

constexpr Version first_without_volta{9, 11};
constexpr int oldest_sm_from_then_on = 75;
/// From 9.20 on cuDNN opens this engine by bare name, even in the releases that come without it.
constexpr Version first_to_open_tensor_ir{9, 20};
constexpr const char* tensor_ir = "engines_tensor_ir";

std::string part_file(std::string_view part) {
  return versioned_name(cat("cudnn_", part), entry(Library::dnn).builds[0].soname);
}

/// In the order in which they need each other.
std::vector<std::string> usual_parts() {
  if (entry(Library::dnn).builds[0].soname == 8) {
    return {"ops_infer", "ops_train", "cnn_infer", "cnn_train", "adv_infer", "adv_train"};
  }
  return {"graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled", "engines_runtime_compiled"};
}

/// Those that a later release has added.
std::vector<std::string> further_parts(const Candidate& front, const std::vector<std::string>& usual) {
  const std::string pattern = part_file("*");
  const std::string start = pattern.substr(0, pattern.find('*')), end = pattern.substr(pattern.find('*') + 1);
  std::vector<std::string> parts;
  for (const std::string& name : platform::list_folder(platform::parent(front.real_path), start)) {
    if (!name.ends_with(end)) continue;
    std::string part = name.substr(start.size(), name.size() - start.size() - end.size());
    if (std::ranges::count(usual, part) == 0) parts.push_back(std::move(part));
  }
  std::ranges::sort(parts);  // a listing has no order
  return parts;
}

/// NVIDIA documents the first way to trim it. Applications often leave out the RNN and attention part.
bool may_lack(std::string_view part) {
  if (platform::untrusted_environment("CUDNN_LIB_CONFIG") == "GRAPH_JIT_ONLY" && !contains(part, "_infer") &&
      !contains(part, "_train")) {
    return part != "graph" && part != "engines_runtime_compiled";
  }
  return part.starts_with("adv") && settings()[Library::dnn].path;
}

Result<void> add_parts(Plan& plan) {
  const Candidate& front = plan.file;
  std::vector<std::string> parts = usual_parts();
  const std::vector<std::string> further = further_parts(front, parts);
  parts.insert(parts.end(), further.begin(), further.end());
  std::string lacking;
  for (const std::string& part : parts) {
    Result<Candidate> file = examine_sibling(Library::dnn, front, part_file(part));
    if (!is_absent(file)) {
      CUSHIM_TRY(file);
      CUSHIM_TRY(check_file_versions(Library::dnn, front, *file));
      plan.companions.push_back(std::move(*file));
    } else if (may_lack(part)) {
      plan.missing_parts.push_back(part);
      append_item(lacking, ", ", part_file(part));
    } else {
      return Error(Reason::missing_dependency, Library::dnn,
                   cat(front.path, " needs its part ", part_file(part), ", which is not beside it"),
                   "reinstall cuDNN, and keep all its files in one folder; if it was trimmed on purpose, set "
                   "CUDNN_LIB_CONFIG=GRAPH_JIT_ONLY, or for one without adv name its folder in CUSHIM_DNN_PATH");
    }
  }
  if (!lacking.empty()) {
    plan.warnings.push_back(cat(front.path, " comes without ", lacking, ", so what needs that is not supported"));
  }
  // Only some releases have this part, so its absence is no news.
  if (std::ranges::count(further, "ext") == 0) plan.missing_parts.emplace_back("ext");
  return {};
}

/// Another installation's engine, which the OS would hand to this one.
std::optional<Candidate> foreign_engine(const Plan& plan) {
  const std::string name = part_file(tensor_ir);
  const auto is_engine = [&](const Candidate& part) { return platform::file_name(part.path) == name; };
  if (std::ranges::any_of(plan.companions, is_engine)) return std::nullopt;
  return os_choice(Library::dnn, plan.file, name).file;
}

Result<void> check_release(const Plan& plan, const Version& version, const Host& host) {
  const std::string subject = cat(plan.file.path, " is cuDNN ", to_string(version));
  if (version >= first_without_volta && host.highest_sm != 0 && host.highest_sm < oldest_sm_from_then_on) {
    return Error(
        Reason::unsupported_device, Library::dnn,
        cat(subject, ", which needs sm_", oldest_sm_from_then_on, " or later, but the GPU is sm_", host.highest_sm),
        "install cuDNN 9.10 for CUDA 12");
  }
  const std::optional<Candidate> engine = version >= first_to_open_tensor_ir ? foreign_engine(plan) : std::nullopt;
  if (engine && engine->file_version() != version) {
    return Error(Reason::version_mismatch, Library::dnn,
                 cat(subject, ", and would open ", engine->path, ", which belongs to another installation"),
                 "upgrade cuDNN to a release that has this engine itself, or remove the other installation");
  }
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

}  // namespace

Result<void> check_dnn(Plan& plan, const Host& host) {
  if (plan.file.binary.simulated) return {};
  CUSHIM_TRY(add_parts(plan));
  CUSHIM_TRY(check_surroundings(plan, host));
  const std::optional<Version> named = plan.file.file_version();
  if (named) CUSHIM_TRY(check_release(plan, *named, host));
  if (plan.file.is_mapped()) return {};
  const bool has_old_gpu = host.lowest_sm != 0 && host.lowest_sm < oldest_sm_from_then_on;
  if (has_old_gpu && named >= first_without_volta) plan.why_deferred = "one GPU is too old for it";
  // Only loading tells the release, and the parts cannot be unloaded to make way for another.
  if (!named && (has_old_gpu || foreign_engine(plan))) {
    const auto any = [](const Candidate&) { return true; };
    plan.needs_trial = find_other_copy(Library::dnn, plan.file, {plan.file.name()}, any).has_value();
  }
  return {};
}

Result<Version> verify_dnn(Attempt& attempt, const Host& host) {
  Plan& plan = attempt.plan;
  const Version version = dnn_version(function_in<std::size_t()>(attempt.handle, "cudnnGetVersion")());
  CUSHIM_TRY(check_loadable_major(Library::dnn, plan.file, version.major));
  if (plan.file.binary.simulated) return version;
  for (std::size_t i = 0; i < plan.companions.size(); ++i) {
    const Version part = part_version(attempt.companions[i]);
    if (part.major != 0 && part != version)
      return mixed_set(Library::dnn, plan.file, version, plan.companions[i], part);
  }
  CUSHIM_TRY(check_release(plan, version, host));
  const auto get_cuda = function_in<std::size_t()>(attempt.handle, "cudnnGetCudartVersion");
  if (get_cuda) plan.cuda = static_cast<int>(get_cuda() / 1000);
  CUSHIM_TRY(check_cuda_major(Library::dnn, plan.file, plan.cuda, host));
  plan.vital_library = Library::blas_lt;
  return version;
}

}  // namespace cushim::loader
