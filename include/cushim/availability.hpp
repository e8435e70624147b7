// What this host can do. Each question is lazy, cached, silent and thread-safe, and creates no context.
#pragma once

#include <atomic>
#include <compare>
#include <cstddef>
#include <iosfwd>
#include <string>
#include <string_view>

#include "cushim/result.hpp"

namespace cushim {

struct Version {
  int major = 0;
  int minor = 0;
  int patch = 0;

  friend auto operator<=>(const Version&, const Version&) = default;
};

/// "13.0", or "9.14.1" where the patch is not 0.
CUSHIM_API std::string to_string(const Version& version);
CUSHIM_API std::ostream& operator<<(std::ostream& out, const Version& version);

/// The version of cushim itself.
CUSHIM_API Version version() noexcept;

struct LibraryInfo {
  std::string path;       ///< UTF-8, like every path in cushim
  Version version;        ///< for the driver, the CUDA version that it supports
  std::string found_via;  ///< the step of the search, such as "LD_LIBRARY_PATH"
  bool simulated = false;
};

struct DeviceInfo {
  int ordinal = 0;
  std::string name;
  std::string uuid;  ///< as nvidia-smi writes it: "GPU-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
  Version compute_capability;
  std::size_t total_memory = 0;  ///< bytes
  int multiprocessors = 0;
  std::string pci_bus_id = {};                       ///< "0000:65:00.0": domain, bus, device and function, in hex
  std::size_t shared_memory_per_block = 0;           ///< bytes that a kernel may use without opting in
  std::size_t shared_memory_per_block_optin = 0;     ///< and with it, which Kernel::launch does by itself
  std::size_t shared_memory_per_multiprocessor = 0;  ///< bytes that its resident blocks share

  /// 90 for compute capability 9.0.
  int sm() const noexcept { return compute_capability.major * 10 + compute_capability.minor; }
};

struct DeviceRequirements {
  int min_sm = 0;              ///< 80 for compute capability 8.0
  std::size_t min_memory = 0;  ///< bytes in all, free or not
};

namespace detail {

enum class Answer : unsigned char { unknown, no, yes };

CUSHIM_API extern std::atomic<Answer> answers[known_libraries.size()];
CUSHIM_API bool find_out(Library library) noexcept;

}  // namespace detail

/// Whether the library can be used. For the driver it means that a device is there, not that context() will succeed.
inline bool is_available(Library library = Library::driver) noexcept {
  const auto index = static_cast<std::size_t>(library);
  if (index >= known_libraries.size()) return false;
  const detail::Answer answer = detail::answers[index].load(std::memory_order_acquire);
  if (answer == detail::Answer::unknown) [[unlikely]] {
    return detail::find_out(library);
  }
  return answer == detail::Answer::yes;
}

/// The same answer, with the file that was loaded or the reason that none was.
CUSHIM_API Result<LibraryInfo> availability(Library library = Library::driver);

/// Whether the installed library has a function, by the header's name ("cuMemAlloc") or the export's ("cuMemAlloc_v2").
/// It loads the library as its table does, so asking about the driver does not start it.
CUSHIM_API bool has_function(Library library, std::string_view name) noexcept;

/// 0 where the driver is unavailable.
CUSHIM_API int device_count() noexcept;
/// What device_count() would give, without starting the driver: the process can still fork workers that use CUDA.
/// It is an error only where the count could not be found out, as when the driver crashes the child that asks it.
CUSHIM_API Result<int> peek_device_count();
/// The ordinal of the device with the highest compute capability that meets the requirements. Among equals the most
/// multiprocessors win, then the most memory, then the lowest ordinal. With none it is `unsupported_device`.
CUSHIM_API Result<int> best_device(const DeviceRequirements& requirements = {});

// With no ordinal, each of these means the default device. They give the driver's error where that is unavailable, and
// `invalid_argument` where there is no such device.

/// What the driver tells of a device. It makes no context.
CUSHIM_API Result<DeviceInfo> device_info();
CUSHIM_API Result<DeviceInfo> device_info(int ordinal);
/// Such as "NVIDIA H100 80GB HBM3".
CUSHIM_API Result<std::string> device_name();
CUSHIM_API Result<std::string> device_name(int ordinal);
/// A key to store tuning results under, fit for a file name. It is the same on every run, and differs by GPU model, by
/// driver, and between a real GPU and a simulated one.
CUSHIM_API Result<std::string> calibration_key();
CUSHIM_API Result<std::string> calibration_key(int ordinal);

}  // namespace cushim
