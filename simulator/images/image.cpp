#include "images/image.hpp"

#include <cuda.h>

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "common/failure.hpp"
#include "images/embedded_ptx.hpp"
#include "images/fatbin.hpp"

namespace cushim::sim::code {
namespace {

/// As in the toolkit's fatbinary_section.h.
struct FatbinWrapper {
  static constexpr std::string_view magic_bytes = "\xb1\x43\x62\x46";
  static constexpr int linked_version = 2;

  int magic;
  int version;
  const char* fatbin;
  const char* const* link_inputs;  ///< up to a null, in the linked version
};

/// Reads no further than a NUL, so that it is safe on the shortest text.
bool has_magic(const char* start, std::string_view magic) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is passed too
  return std::strncmp(start, magic.data(), magic.size()) == 0;
}

std::string copy_image(const char* start) {
  if (has_magic(start, fatbin_magic)) return {start, fatbin_size({start, fatbin_header_bytes})};
  if (has_magic(start, elf_magic)) return {start, cubin_size(start)};
  return start;
}

DeviceCode no_code(CUresult status, std::string reason) {
  return {.missing = std::move(reason), .missing_status = status};
}

DeviceCode code_of_text(std::string text) {
  text.resize(std::strlen(text.c_str()));
  DeviceCode code;
  code.ptx.push_back(std::move(text));
  return code;
}

/// Puts the newest architecture first. Plain PTX goes before a cubin's, which lacks its comments.
void keep_runnable(std::vector<FatbinEntry>& entries, int sm) {
  std::erase_if(entries, [sm](const FatbinEntry& entry) { return !entry.runs_on(sm); });
  std::ranges::sort(entries, [](const FatbinEntry& a, const FatbinEntry& b) {
    if (a.sm != b.sm) return a.sm > b.sm;
    if (a.scope != b.scope) return a.scope > b.scope;
    return a.kind < b.kind;
  });
}

RegisterCounts read_register_counts(std::string_view image, int sm) {
  if (image.starts_with(elf_magic)) {
    const Cubin cubin(image);
    return cubin_runs_on(cubin.sm(), sm) ? cubin.register_counts() : RegisterCounts{};
  }
  if (!image.starts_with(fatbin_magic)) return {};
  std::vector<FatbinEntry> entries = read_fatbin(image);
  keep_runnable(entries, sm);
  const auto entry = std::ranges::find(entries, FatbinEntry::Kind::cubin, &FatbinEntry::kind);
  if (entry == entries.end() || entry->unpacked_size > limits::unpacked_bytes) return {};
  const std::string unpacked = decompress(entry->compression, entry->payload, entry->unpacked_size);
  return Cubin(unpacked).register_counts();
}

/// Keeps what one image unpacks to within the limit.
class ImageReader {
 public:
  explicit ImageReader(int sm) : sm_(sm) {}

  DeviceCode read(const std::string& bytes) {
    if (bytes.starts_with(fatbin_magic)) return read_entries(read_fatbin(bytes));
    if (bytes.starts_with(elf_magic)) return read_cubin(bytes);
    return code_of_text(bytes);
  }

 private:
  DeviceCode read_cubin(std::string_view bytes) const {
    const Cubin cubin(bytes);
    DeviceCode code{.ptx = embedded_ptx(cubin), .is_precompiled = true};
    const bool fits = cubin_runs_on(cubin.sm(), sm_);
    if (fits && !code.ptx.empty()) return code;
    if (fits) {
      return no_code(CUDA_ERROR_NOT_SUPPORTED,
                     "the cubin holds only machine code, which is not simulated; build it with -lineinfo (nvcc, ptxas, "
                     "NVRTC or nvJitLink), which puts its PTX inside, or load the PTX itself (nvcc -ptx)");
    }
    return no_code(CUDA_ERROR_NO_BINARY_FOR_GPU,
                   cat("the cubin is for sm_", cubin.sm(), ", and does not run on this sm_", sm_,
                       " device; build it with -arch=sm_", sm_, " -lineinfo, or load the PTX itself (nvcc -ptx)"));
  }

  DeviceCode read_entry(const FatbinEntry& entry) {
    if (entry.unpacked_size > bytes_left_)
      fail(CUDA_ERROR_INVALID_IMAGE, cat("the fatbin unpacks to over ", limits::unpacked_bytes, " bytes"));
    bytes_left_ -= entry.unpacked_size;
    std::string bytes = decompress(entry.compression, entry.payload, entry.unpacked_size);
    return entry.kind == FatbinEntry::Kind::cubin ? read_cubin(bytes) : code_of_text(std::move(bytes));
  }

  /// Takes the newest architecture that comes with PTX.
  DeviceCode read_entries(std::vector<FatbinEntry> entries) {
    std::string held;
    for (const FatbinEntry& entry : entries) append_item(held, ", ", entry.architecture());
    keep_runnable(entries, sm_);
    const bool has_cubin = std::ranges::count(entries, FatbinEntry::Kind::cubin, &FatbinEntry::kind) > 0;
    for (const FatbinEntry& entry : entries) {
      DeviceCode code = read_entry(entry);
      code.is_precompiled = has_cubin;
      if (!code.ptx.empty()) return code;
    }
    return no_code(CUDA_ERROR_NO_BINARY_FOR_GPU,
                   cat("the fatbin has no PTX for this sm_", sm_, " device (it holds ", held.empty() ? "nothing" : held,
                       "), and machine code is not simulated; build it with nvcc -arch=sm_", sm_,
                       ", or add -gencode arch=compute_", sm_, ",code=compute_", sm_));
  }

  int sm_;
  std::uint64_t bytes_left_ = limits::unpacked_bytes;
};

}  // namespace

Image Image::at(const void* start) {
  Image image;
  const char* bytes = static_cast<const char*>(start);
  if (!has_magic(bytes, FatbinWrapper::magic_bytes)) {
    image.bytes_ = copy_image(bytes);
    return image;
  }
  FatbinWrapper wrapper{};
  std::memcpy(&wrapper, start, sizeof wrapper);
  if (!wrapper.fatbin) fail_damaged("fatbin", "its wrapper points to nothing");
  image.bytes_ = copy_image(wrapper.fatbin);
  if (wrapper.version != FatbinWrapper::linked_version || !wrapper.link_inputs) return image;
  for (const char* const* input = wrapper.link_inputs; *input; ++input) {
    if (image.link_inputs_.size() == limits::units)
      fail_damaged("fatbin", cat("it lists over ", limits::units, " inputs"));
    image.link_inputs_.push_back(copy_image(*input));
  }
  return image;
}

Image Image::of(std::string bytes) {
  if (bytes.starts_with(FatbinWrapper::magic_bytes))
    fail_damaged("fatbin", "it is a wrapper, whose pointers mean nothing outside their program");
  Image image;
  image.bytes_ = std::move(bytes);
  return image;
}

DeviceCode Image::code_for(int sm) const {
  ImageReader reader(sm);
  if (link_inputs_.empty()) return reader.read(bytes_);

  // An input with no PTX, such as libcudadevrt, matters only if something in it is used.
  DeviceCode inputs{.is_precompiled = true};
  for (const std::string& input : link_inputs_) {
    DeviceCode code = reader.read(input);
    for (std::string& text : code.ptx) inputs.ptx.push_back(std::move(text));
    if (code.ptx.empty() && inputs.missing.empty()) {
      inputs.missing = std::move(code.missing);
      inputs.missing_status = code.missing_status;
    }
  }
  if (!inputs.ptx.empty()) return inputs;
  DeviceCode linked = reader.read(bytes_);  // with -dlto, the inputs hold no PTX and the result may
  return linked.ptx.empty() ? inputs : linked;
}

RegisterCounts Image::register_counts(int sm) const {
  try {
    return read_register_counts(bytes_, sm);
  } catch (const Failure&) {
    return {};  // the PTX runs without them
  }
}

std::vector<DeviceCode> code_in_host_file(std::string_view file, int sm) {
  ImageReader reader(sm);
  std::vector<DeviceCode> found;
  for (const std::string_view fatbin : find_fatbins(file)) found.push_back(reader.read(std::string(fatbin)));
  return found;
}

}  // namespace cushim::sim::code
