// Starts a loaded driver, and lists its devices.
#pragma once

#include "loader/cache.hpp"

namespace cushim::loader {

inline constexpr int most_devices = 4096;

/// Runs cuInit, and caches the verdict unless the failure may pass.
VerdictPtr start_driver(LoaderLock& lock, const Verdict& loaded);

/// The last failure that may pass by itself, as at boot. Null if there was none.
VerdictPtr last_failure_to_start();
/// cuInit takes milliseconds even to fail, and programs ask in loops. So after a few tries it runs once a second.
bool is_too_soon_to_retry_start();

}  // namespace cushim::loader
