#include <algorithm>
#include <cstring>
#include <memory>

#include "kernels/compiler.hpp"
#include "loader/bindings.hpp"
#include "loader/try.hpp"
#include "platform/text.hpp"

namespace cushim::detail {
namespace {

/// A cubin where NVRTC knows the GPU, since a driver older than NVRTC cannot read its PTX.
Result<std::string> choose_architecture(const CompileTarget& target) {
  if (!target.exactly.empty()) return target.exactly;
  int count = 0;
  CUSHIM_TRY(nv::nvrtcGetNumSupportedArchs(&count));
  std::vector<int> known(static_cast<std::size_t>(count));
  CUSHIM_TRY(nv::nvrtcGetSupportedArchs(known.data()));
  int best = 0;
  for (const int sm : known) best = sm <= target.sm ? std::max(best, sm) : best;
  if (best == 0) {
    return Error(Reason::unsupported_device, Library::nvrtc, cat("this NVRTC cannot compile for sm_", target.sm),
                 "install NVRTC 12");
  }
  return cat(best == target.sm && target.cubin_allowed ? "sm_" : "compute_", best);
}

template <class GetSize, class GetBytes>
Result<std::string> fetch(nv::Program program, const GetSize& get_size, const GetBytes& get_bytes) {
  std::size_t size = 0;
  CUSHIM_TRY(get_size(program, &size));
  std::string bytes(size, '\0');
  if (size > 0) CUSHIM_TRY(get_bytes(program, bytes.data()));
  return bytes;
}

void drop_terminator(std::string& text) { text.resize(std::strlen(text.c_str())); }

}  // namespace

Result<CompiledSource> run_nvrtc(const CudaSource& source, const CompileTarget& target, Version nvrtc) {
  std::vector<const char*> header_names, header_texts, options;
  for (const auto& [name, text] : source.headers) {
    header_names.push_back(name.c_str());
    header_texts.push_back(text.c_str());
  }
  bool has_architecture = false;
  for (const std::string& option : source.options) {
    options.push_back(option.c_str());
    has_architecture |= option.starts_with("-arch") || option.starts_with("--gpu-architecture");
  }
  if (has_architecture && !target.exactly.empty()) {
    return Error(Reason::invalid_argument, Library::nvrtc,
                 "the architecture is given twice: as an argument, and in the options");
  }
  CUSHIM_LET(architecture, choose_architecture(target));
  const std::string architecture_option = "--gpu-architecture=" + architecture;
  if (!has_architecture) options.push_back(architecture_option.c_str());
  // For its own cache NVRTC would load and start a driver, past all our checks.
  if (nvrtc >= Version{12, 9}) options.push_back("--no-cache");

  nv::Program program = nullptr;
  CUSHIM_TRY(nv::nvrtcCreateProgram(&program, source.code.c_str(), source.name.c_str(),
                                    static_cast<int>(header_names.size()), header_texts.data(), header_names.data()));
  const auto destroy = [](nv::Program* made) { nv::nvrtcDestroyProgram.status(made); };
  const std::unique_ptr<nv::Program, decltype(destroy)> owner(&program);
  for (const std::string& expression : source.name_expressions)
    CUSHIM_TRY(nv::nvrtcAddNameExpression(program, expression.c_str()));

  const Result<void> built = nv::nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  CompiledSource compiled;
  compiled.log = fetch(program, nv::nvrtcGetProgramLogSize, nv::nvrtcGetProgramLog).value_or("");
  drop_terminator(compiled.log);
  if (!built && built.error().reason() == Reason::out_of_memory) return built.error();
  if (!built)
    return Error(Reason::compile_failed, Library::nvrtc, cat(built.error().message(), ":\n", compiled.log), "",
                 built.error().code());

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
