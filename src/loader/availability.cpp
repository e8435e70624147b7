#include "cushim/availability.hpp"

#include <tuple>

#include "base/exceptions.hpp"
#include "base/text.hpp"
#include "cushim/config.h"
#include "loader/common/settings.hpp"
#include "loader/common/versions.hpp"
#include "loader/load.hpp"

namespace cushim {

constinit std::atomic<detail::Answer> detail::answers[known_libraries.size()] = {};

bool detail::find_out(Library library) noexcept {
  bool available = false;
  ignore_exceptions([&] {
    const loader::VerdictPtr verdict = loader::usable(library);
    available = verdict->available();
    if (!verdict->transient) answers[loader::index_of(library)] = available ? Answer::yes : Answer::no;
  });
  return available;
}

Version version() noexcept { return {CUSHIM_VERSION_MAJOR, CUSHIM_VERSION_MINOR, CUSHIM_VERSION_PATCH}; }

Result<LibraryInfo> availability(Library library) {
  const loader::VerdictPtr verdict = loader::usable(library);
  if (verdict->error) return *verdict->error;
  return *verdict->info;
}

int device_count() noexcept {
  return is_available() ? static_cast<int>(loader::usable(Library::driver)->devices.size()) : 0;
}

Result<int> loader::default_ordinal() {
  const VerdictPtr driver = usable(Library::driver);
  if (driver->error) return *driver->error;
  const std::optional<int> ordinal = settings().default_device;
  if (ordinal && *ordinal < std::ssize(driver->devices)) return *ordinal;
  return Error(
      Reason::invalid_argument, Library::driver,
      cat(settings().default_device_setting, " names none of this host's ", driver->devices.size(), " device(s)"),
      "give one ordinal; they start at 0, and count only what CUDA_VISIBLE_DEVICES lists");
}

Result<DeviceInfo> device_info() {
  return loader::default_ordinal().and_then([](int ordinal) { return device_info(ordinal); });
}

Result<std::string> device_name() {
  return loader::default_ordinal().and_then([](int ordinal) { return device_name(ordinal); });
}

Result<std::string> calibration_key() {
  return loader::default_ordinal().and_then([](int ordinal) { return calibration_key(ordinal); });
}

Result<DeviceInfo> device_info(int ordinal) {
  const loader::VerdictPtr driver = loader::usable(Library::driver);
  if (driver->error) return *driver->error;
  if (ordinal < 0 || static_cast<std::size_t>(ordinal) >= driver->devices.size()) {
    return Error(Reason::invalid_argument, Library::driver,
                 cat("there is no device ", ordinal, ": this host has ", driver->devices.size()),
                 "ordinals start at 0, and count only what CUDA_VISIBLE_DEVICES lists");
  }
  return driver->devices[static_cast<std::size_t>(ordinal)];
}

Result<int> best_device(const DeviceRequirements& requirements) {
  const loader::VerdictPtr driver = loader::usable(Library::driver);
  if (driver->error) return *driver->error;
  const auto rank = [](const DeviceInfo& device) {
    return std::tuple(device.sm(), device.multiprocessors, device.total_memory);
  };
  const DeviceInfo* best = nullptr;
  std::string present;
  for (const DeviceInfo& device : driver->devices) {
    append_item(present, ", ", cat(device.name, " (sm_", device.sm(), ", ", device.total_memory >> 20, " MiB)"));
    const bool suits = device.sm() >= requirements.min_sm && device.total_memory >= requirements.min_memory;
    if (suits && (!best || rank(device) > rank(*best))) best = &device;
  }
  if (best) return best->ordinal;
  return Error(Reason::unsupported_device, Library::driver,
               cat("no device has sm_", requirements.min_sm, " and ", requirements.min_memory >> 20,
                   " MiB; this host has ", present));
}

Result<std::string> device_name(int ordinal) {
  CUSHIM_LET(device, device_info(ordinal));
  return std::move(device.name);
}

Result<std::string> calibration_key(int ordinal) {
  CUSHIM_LET(device, device_info(ordinal));
  CUSHIM_LET(driver, availability());
  // The count of multiprocessors tells MIG slices and variants of one model apart.
  std::string key = cat(driver.simulated ? "simulated-" : "", lowercase(device.name), "-sm", device.sm(), "x",
                        device.multiprocessors, "-cuda", to_string(driver.version));
  const std::string release = loader::release_in_name(platform::real_path(driver.path));
  if (!driver.simulated) key += cat("-", release.empty() ? cat(platform::status(driver.path).size) : release);
  for (char& letter : key) {
    if (!contains("abcdefghijklmnopqrstuvwxyz0123456789.", {&letter, 1})) letter = '-';
  }
  return key;
}

}  // namespace cushim
