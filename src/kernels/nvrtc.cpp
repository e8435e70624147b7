#include <algorithm>
#include <cstring>
#include <memory>

#include "base/text.hpp"
#include "kernels/compiler.hpp"
#include "kernels/directives.hpp"
#include "kernels/includes.hpp"
#include "loader/bindings.hpp"
#include "loader/common/versions.hpp"
#include "platform/files.hpp"

namespace cushim::detail {
namespace {

Result<std::vector<int>> known_architectures() {
  int count = 0;
  CUSHIM_TRY(nv::nvrtcGetNumSupportedArchs(&count));
  std::vector<int> known(static_cast<std::size_t>(count));
  CUSHIM_TRY(nv::nvrtcGetSupportedArchs(known.data()));
  return known;
}

/// A cubin where NVRTC knows the GPU, since a driver older than NVRTC cannot read its PTX.
Result<std::string> choose_architecture(const CompileTarget& target) {
  if (!target.exactly.empty()) return target.exactly;
  CUSHIM_LET(known, known_architectures());
  int best = 0;
  for (const int sm : known) {
    if (sm <= target.sm) best = std::max(best, sm);
  }
  if (best == 0) {
    return Error(Reason::unsupported_device, Library::nvrtc, cat("this NVRTC cannot compile for sm_", target.sm),
                 "install NVRTC 12");
  }
  return cat(best == target.sm && target.cubin_allowed ? "sm_" : "compute_", best);
}

Result<std::string> fetch(nv::Program program, const nv::Binding<int(nv::Program, std::size_t*)>& get_size,
                          const nv::Binding<int(nv::Program, char*)>& get_bytes) {
  std::size_t size = 0;
  CUSHIM_TRY(get_size(program, &size));
  std::string bytes(size, '\0');
  if (size > 0) CUSHIM_TRY(get_bytes(program, bytes.data()));
  return bytes;
}

void drop_terminator(std::string& text) { text.resize(std::strlen(text.c_str())); }

/// Empty if NVRTC knows it.
std::string architecture_hint(const std::string& architecture, Version nvrtc) {
  const std::vector<int> known = known_architectures().value_or(std::vector<int>{});
  const int sm = loader::last_version_in(architecture).major;
  if (known.empty() || std::ranges::count(known, sm) > 0) return {};
  const auto [oldest, newest] = std::ranges::minmax(known);
  const std::string range = cat("NVRTC ", to_string(nvrtc), " compiles for sm_", oldest, " to sm_", newest);
  if (sm < oldest) return cat(range, "; for sm_", sm, " install an older NVRTC");
  return cat(range, ", and does not know sm_", sm,
             "; upgrade NVRTC, or compile for an older architecture, whose PTX a newer GPU runs");
}

std::string header_hint(const std::vector<std::string>& own_headers, Version nvrtc) {
  std::string searched;
  for (const std::string& folder : own_headers) append_item(searched, ", ", folder);
  const char* wheels = nvrtc.major == 12 ? "nvidia-cuda-runtime-cu12 nvidia-cuda-cccl-cu12 nvidia-cuda-nvcc-cu12"
                                         : "nvidia-cuda-runtime nvidia-cuda-cccl nvidia-cuda-crt";
  return cat(searched.empty() ? "no CUDA headers are installed with this NVRTC" : "cushim searched " + searched,
             "; install CUDA's (pip install ", wheels,
             ", or conda's cuda-cudart-dev and cuda-cccl), name the header's folder with -I, or embed its text in "
             "CudaSource::headers");
}

/// NVRTC mostly reports a lack of memory as an error in the source.
bool ran_out_of_memory(const std::string& log) {
  const std::string lower = lowercase(log);
  return contains(lower, "catastrophic error: out of memory") || contains(lower, "memory allocation failure") ||
         contains(lower, "llvm error: out of memory");
}

Error compile_error(const Error& failure, const std::string& log, const std::string& architecture, Version nvrtc,
                    const std::vector<std::string>& own_headers) {
  const std::string message = cat(failure.message(), ":\n", log);
  if (failure.reason() == Reason::out_of_memory || ran_out_of_memory(log)) {
    return {Reason::out_of_memory, Library::nvrtc, message, nv::out_of_memory_hint(), failure.code()};
  }
  std::string hint = architecture_hint(architecture, nvrtc);
  if (contains(log, byte_order_mark)) hint = "save the file that the log names as UTF-8 with no byte-order mark";
  if (reports_missing_header(log)) hint = header_hint(own_headers, nvrtc);
  return {Reason::compile_failed, Library::nvrtc, message, hint, failure.code()};
}

/// The one that the options choose, if any.
std::optional<std::string> given_architecture(const std::vector<std::string>& options) {
  const std::vector<std::string_view> given = option_values(options, "-arch", "--gpu-architecture");
  if (given.empty()) return std::nullopt;
  return std::string(given.back());
}

/// With each path as NVRTC takes it.
std::vector<std::string> with_narrow_paths(const std::vector<std::string>& options) {
  std::vector<std::string> narrowed = options;
  for (const auto& [brief, full] : {std::pair("-I", "--include-path"), std::pair("-include", "--pre-include")}) {
    for (const std::string_view path : option_values(options, brief, full)) {
      const std::string narrow = platform::narrow_path(std::string(path));
      for (std::string& option : narrowed) {
        if (tidy(option).ends_with(path)) option.replace(option.rfind(path), path.size(), narrow);
      }
    }
  }
  return narrowed;
}

Result<std::vector<std::string>> all_options(const CudaSource& source, const CompileTarget& target, Version nvrtc,
                                             const std::vector<std::string>& own_headers) {
  std::vector<std::string> options = source.options;
  if (!given_architecture(options)) {
    CUSHIM_LET(chosen, choose_architecture(target));
    options.push_back("--gpu-architecture=" + chosen);
  } else if (!target.exactly.empty()) {
    return Error(Reason::invalid_argument, Library::nvrtc,
                 "the architecture is given twice: as an argument, and in the options");
  }
  // After the user's own, so that theirs win.
  for (const std::string& folder : own_headers) options.push_back("--include-path=" + folder);
  // For its own cache NVRTC would load and start a driver, past all our checks.
  if (nvrtc >= Version{12, 9}) options.emplace_back("--no-cache");
  return with_narrow_paths(options);
}

}  // namespace

bool reports_missing_header(std::string_view log) {
  return contains(log, "could not open source file") || contains(log, "cannot open source file");
}

Result<CompiledSource> run_nvrtc(const CudaSource& source, const CompileTarget& target, Version nvrtc,
                                 const std::vector<std::string>& own_headers) {
  CUSHIM_LET(options, all_options(source, target, nvrtc, own_headers));
  std::vector<const char*> header_names, header_texts, option_texts;
  for (const auto& [header, text] : source.headers) {
    header_names.push_back(header.c_str());
    header_texts.push_back(after_byte_order_mark(text));
  }
  option_texts.reserve(options.size());
  for (const std::string& option : options) option_texts.push_back(option.c_str());

  nv::Program program = nullptr;
  const std::string name = platform::is_absolute(source.name) ? platform::narrow_path(source.name) : source.name;
  CUSHIM_TRY(nv::nvrtcCreateProgram(&program, after_byte_order_mark(source.code), name.c_str(),
                                    static_cast<int>(header_names.size()), header_texts.data(), header_names.data()));
  const auto destroy = [](nv::Program* made) { nv::nvrtcDestroyProgram.status(made); };
  const std::unique_ptr<nv::Program, decltype(destroy)> owner(&program);
  for (const std::string& expression : source.name_expressions) {
    CUSHIM_TRY(nv::nvrtcAddNameExpression(program, expression.c_str()));
  }

  const Result<void> built =
      nv::nvrtcCompileProgram(program, static_cast<int>(option_texts.size()), option_texts.data());
  CompiledSource compiled;
  compiled.log = fetch(program, nv::nvrtcGetProgramLogSize, nv::nvrtcGetProgramLog).value_or("");
  drop_terminator(compiled.log);
  if (!built)
    return compile_error(built.error(), compiled.log, given_architecture(options).value_or(""), nvrtc, own_headers);

  // There is a cubin only where the architecture was a real one.
  if (target.cubin_allowed) compiled.image = fetch(program, nv::nvrtcGetCUBINSize, nv::nvrtcGetCUBIN).value_or("");
  if (compiled.image.empty()) {
    CUSHIM_LET(ptx, fetch(program, nv::nvrtcGetPTXSize, nv::nvrtcGetPTX));
    drop_terminator(ptx);
    compiled.image = std::move(ptx);
  }
  for (const std::string& expression : source.name_expressions) {
    const char* lowered = nullptr;
    CUSHIM_TRY(nv::nvrtcGetLoweredName(program, expression.c_str(), &lowered));
    compiled.lowered_names[expression] = lowered;
  }
  return compiled;
}

}  // namespace cushim::detail
