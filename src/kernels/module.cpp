#include "kernels/module.hpp"

#include <cstring>

#include "base/text.hpp"
#include "kernels/directives.hpp"
#include "platform/lifetime.hpp"

namespace cushim::detail {
namespace {

/// The members of a header that say where the rest of an image lies.
struct FatbinHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t body_size;
};

struct ElfHeader {
  char identity_to_entry[32];
  std::uint64_t segments_offset;
  std::uint64_t sections_offset;
  std::uint32_t flags;
  std::uint16_t header_size;
  std::uint16_t segment_size;
  std::uint16_t segment_count;
  std::uint16_t section_size;
  std::uint16_t section_count;
  std::uint16_t names_section;
};

template <class Header>
std::optional<Header> header_of(std::string_view image) {
  if (image.size() < sizeof(Header)) return std::nullopt;
  Header header{};
  image.copy(reinterpret_cast<char*>(&header), sizeof header);
  return header;
}

/// The driver takes no size, so it would read past the end of a cubin or fatbin that was cut short.
bool is_cut_short(std::string_view image) {
  const auto passes_end = [&](std::uint64_t offset, std::uint64_t size) {
    return offset > image.size() || size > image.size() - offset;
  };
  if (image.starts_with(fatbin_magic)) {
    const auto fatbin = header_of<FatbinHeader>(image);
    return !fatbin || passes_end(fatbin->header_size, fatbin->body_size);
  }
  if (!image.starts_with(elf_magic)) return false;
  const auto elf = header_of<ElfHeader>(image);
  return !elf || passes_end(elf->segments_offset, std::uint64_t{elf->segment_size} * elf->segment_count) ||
         passes_end(elf->sections_offset, std::uint64_t{elf->section_size} * elf->section_count);
}

std::optional<std::vector<std::size_t>> parameter_sizes_of(CUfunction function) {
  std::vector<std::size_t> sizes;
  while (true) {
    std::size_t offset = 0;
    std::size_t size = 0;
    const int status = nv::cuFuncGetParamInfo.status(function, sizes.size(), &offset, &size);
    if (status == nv::invalid_value) return sizes;  // past the last
    if (status != 0) return std::nullopt;
    sizes.push_back(size);
  }
}

std::string load_hint(const Error& error, std::string_view image) {
  if (error.code() == nv::unsupported_ptx_version)
    return "start the PTX with PtxTarget::header(), or upgrade the driver";
  const bool lacks_header =
      !image.starts_with(elf_magic) && !image.starts_with(fatbin_magic) && !contains(image, ".version");
  if (lacks_header && contains(image, "__global__")) return "this is CUDA C++, which with_kernel takes as a CudaSource";
  if (lacks_header && contains(image, ".entry")) return "start the PTX with PtxTarget::header()";
  return error.hint();
}

}  // namespace

bool is_transient(const Error& error) {
  return error.reason() == Reason::out_of_memory || error.reason() == Reason::context_lost ||
         error.reason() == Reason::device_busy;
}

Result<std::shared_ptr<Module>> Module::load(Device& device, const std::string& image) {
  if (image.empty()) return Error(Reason::compile_failed, Library::driver, "the kernel's code is empty");
  if (is_cut_short(image)) return Error(Reason::compile_failed, Library::driver, "the cubin or fatbin is cut short");

  enum JitOption { error_log = 5, error_log_size = 6, optimization_level = 7, target_from_context = 8 };
  std::string log(16384, '\0');
  int options[] = {error_log, error_log_size, optimization_level, target_from_context};
  void* values[] = {log.data(), reinterpret_cast<void*>(log.size() - 1), reinterpret_cast<void*>(4), nullptr};
  auto module = std::make_shared<Module>(device);
  const RelaxedCapture relaxed;
  const Result<void> loaded =
      nv::cuModuleLoadDataEx(&module->native, after_byte_order_mark(image), std::size(options), options, values);
  if (loaded) return module;

  module->native = nullptr;
  const Error& error = loaded.error();
  if (is_transient(error)) return error;  // the code is not to blame
  log.resize(std::strlen(log.c_str()));
  std::string message = error.message();
  if (!contains(message, log)) message += ":\n" + log;
  return Error(Reason::compile_failed, Library::driver, message, load_hint(error, image), error.code());
}

Module::~Module() {
  if (!native) return;
  device.releases.run([native = native] {
    nv::cuCtxSynchronize.status();
    destroy_with(nv::cuModuleUnload, native);
  });
}

Result<Kernel> Function::find(const std::shared_ptr<Module>& module, std::string_view entry) {
  auto function = std::make_shared<Function>();
  function->module = module;
  function->name = entry;
  const auto lowered = module->lowered_names.find(function->name);
  const std::string& symbol = lowered == module->lowered_names.end() ? function->name : lowered->second;

  const RelaxedCapture relaxed;  // the driver may load the code only now
  const bool nameable = !symbol.empty() && symbol.find('\0') == std::string::npos;
  const int status =
      nameable ? nv::cuModuleGetFunction.status(&function->native, module->native, symbol.c_str()) : nv::not_found;
  if (status == nv::not_found) {
    return Error(Reason::invalid_argument, Library::driver, cat("the module has no entry named \"", entry, "\""),
                 "in CUDA C++, declare it extern \"C\" or list it in name_expressions", status);
  }
  if (status != 0) return nv::cuModuleGetFunction.error(status);
  function->parameter_sizes = parameter_sizes_of(function->native);
  return Access::make<Kernel>(std::move(function));
}

}  // namespace cushim::detail

cushim::Result<cushim::Kernel> cushim::Kernel::load(const Context& context, std::string_view image,
                                                    std::string_view entry) {
  CUSHIM_LET(bound, context.bind());
  platform::watch_main_thread();
  CUSHIM_LET(module, detail::Module::load(detail::Access::device(context), std::string(image)));
  return detail::Function::find(module, entry);
}
