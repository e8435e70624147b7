// with_kernel's cache: one module for each key, device and source.
#include <thread>

#include "base/text.hpp"
#include "kernels/compiler.hpp"
#include "kernels/growing_table.hpp"
#include "kernels/module.hpp"
#include "loader/common/versions.hpp"

namespace cushim::detail {
namespace {

struct ModuleSlot {
  std::mutex building;
  std::atomic<std::thread::id> builder{};
  std::optional<Result<std::shared_ptr<Module>>> outcome;
};

constinit GrowingTable<ModuleSlot> cached_modules;
constinit GrowingTable<Kernel> cached_kernels;

/// Whether it is PTX that the driver reads.
bool is_readable_ptx(std::string_view image, const PtxTarget& target) {
  const std::size_t directive = image.find("\n.version ");
  if (image.starts_with(elf_magic) || directive == std::string_view::npos) return false;
  const std::string_view line = image.substr(directive, image.find('\n', directive + 1) - directive);
  return loader::last_version_in(line) <= target.ptx_version;
}

/// The simulated GPU runs PTX. Where a real one would need a cubin, it gets a cubin that holds its PTX.
Result<CompiledSource> compile_for(const Device& device, const PtxTarget& target, const CudaSource& source) {
  CUSHIM_LET(compiled, compile(source, {target.sm, !device.simulated, ""}));
  if (!device.simulated || is_readable_ptx(compiled.image, target)) return std::move(compiled);
  CudaSource keeping_ptx = source;
  keeping_ptx.options.emplace_back("-Xptxas=-lineinfo");
  return compile(keeping_ptx, {target.sm, true, ""});
}

Result<std::shared_ptr<Module>> build_module(Device& device, BuildKernel build) {
  const PtxTarget target = ptx_target(device.info.sm(), device.driver_version);
  CUSHIM_LET(code, build(target));
  CompiledSource compiled;
  if (auto* image = std::get_if<std::string>(&code)) {
    compiled.image = std::move(*image);
  } else {
    CUSHIM_LET(output, compile_for(device, target, std::get<CudaSource>(code)));
    compiled = std::move(output);
  }
  CUSHIM_LET(bound, device.bind());  // `build` may have changed the context
  const SetUp setting_up(device);
  CUSHIM_LET(module, Module::load(device, compiled.image));
  module->lowered_names = std::move(compiled.lowered_names);
  return module;
}

/// Names this thread as a slot's builder, until it returns or `build` throws.
class BuilderMark {
 public:
  explicit BuilderMark(ModuleSlot& slot) : slot_(slot) { slot_.builder = std::this_thread::get_id(); }
  BuilderMark(const BuilderMark&) = delete;
  BuilderMark& operator=(const BuilderMark&) = delete;
  ~BuilderMark() { slot_.builder = std::thread::id(); }

 private:
  ModuleSlot& slot_;
};

Result<std::shared_ptr<Module>> cached_module(Device& device, const KernelName& name, BuildKernel build) {
  ModuleSlot& slot = cached_modules.find_or_add({name.device, name.key, {}, name.source});
  if (slot.builder == std::this_thread::get_id()) {
    return argument_error(cat("building the kernel \"", name.key, "\" asks for that same key"));
  }
  const std::lock_guard lock(slot.building);
  if (slot.outcome) return *slot.outcome;

  const BuilderMark mark(slot);
  Result<std::shared_ptr<Module>> module = build_module(device, build);
  if (module || !is_transient(module.error())) slot.outcome = module;
  return module;
}

Result<const Kernel*> find_or_build(Device& device, const KernelName& name, BuildKernel build) {
  if (const Kernel* kernel = cached_kernels.find(name)) [[likely]] {
    return kernel;
  }
  CUSHIM_LET(module, cached_module(device, name, build));
  CUSHIM_LET(kernel, Function::find(module, name.entry));
  return &cached_kernels.find_or_add(name, kernel);
}

}  // namespace

Result<const Kernel*> cached_kernel(const Context& context, std::string_view key, std::string_view entry,
                                    BuildKernel build) {
  return find_or_build(Access::device(context), {context.ordinal(), key, entry, nullptr}, build);
}

Result<const Kernel*> cached_kernel(const Context& context, std::string_view key, std::string_view entry,
                                    const CudaSource& source) {
  const auto build = [&](const PtxTarget&) -> Result<KernelCode> { return KernelCode(source); };
  return find_or_build(Access::device(context), {context.ordinal(), key, entry, &source}, build);
}

}  // namespace cushim::detail
