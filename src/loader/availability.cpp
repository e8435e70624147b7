#include "cushim/availability.hpp"

#include "cushim_config.h"
#include "loader/diagnosis.hpp"
#include "loader/try.hpp"
#include "loader/verdicts.hpp"
#include "platform/text.hpp"

namespace cushim {

constinit std::atomic<detail::Answer> detail::answers[all_libraries.size()] = {};

bool detail::find_out(Library library) noexcept {
  bool available = false;
  ignore_exceptions([&] {
    const loader::VerdictPtr verdict = loader::usable(library);
    available = verdict->available();
    if (!verdict->transient) answers[loader::index_of(library)] = available ? Answer::yes : Answer::no;
  });
  return available;
}

Version version() noexcept { return loader::last_version_in(CUSHIM_VERSION); }

Result<LibraryInfo> availability(Library library) {
  const loader::VerdictPtr verdict = loader::usable(library);
  if (verdict->error) return *verdict->error;
  return *verdict->info;
}

int device_count() noexcept {
  return is_available() ? static_cast<int>(loader::usable(Library::driver)->devices.size()) : 0;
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
  const std::string release = loader::driver_release(platform::real_path(driver.path));
  if (!driver.simulated) key += cat("-", release.empty() ? cat(platform::status(driver.path).size) : release);
  for (char& letter : key) {
    if (!contains("abcdefghijklmnopqrstuvwxyz0123456789.", {&letter, 1})) letter = '-';
  }
  return key;
}

}  // namespace cushim
