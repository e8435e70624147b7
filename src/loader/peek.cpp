// The count of devices, without starting the driver in this process.
#include "base/text.hpp"
#include "cushim/availability.hpp"
#include "loader/common/settings.hpp"
#include "loader/common/versions.hpp"
#include "loader/diagnose/errors.hpp"
#include "loader/diagnose/facts.hpp"
#include "loader/fork_state.hpp"
#include "loader/inventory.hpp"
#include "loader/load.hpp"
#include "loader/mapped_driver.hpp"
#include "loader/start_driver.hpp"
#include "platform/child.hpp"
#include "platform/host.hpp"

namespace cushim::loader {
namespace {

constexpr std::chrono::seconds child_limit(60);

/// On Windows and in WSL the one driver is the system's own, and its name does not tell its release.
bool is_system_driver(const Verdict& driver) {
  if (platform::is_windows) return is_system_folder(platform::parent(driver.info->path));
  return driver.origin.step == Step::wsl;
}

/// Whether cuInit would see the GPUs as the kernel does.
bool is_plain_host(const Verdict& driver) {
  if (driver.info->simulated || facts::uses_mps() || platform::address_space_limit()) return false;
  if (facts::mistyped_device_order()) return false;
  // A parent may have started a driver that is already here.
  if (platform::mapped_library(file_name_of(Library::driver)) && platform::is_forked_child()) return false;
  if (is_system_driver(driver)) return true;
  for (const char* node : {"/dev/nvidiactl", "/dev/nvidia-uvm"}) {
    if (platform::node_access(system_path(node)) != platform::NodeAccess::granted) return false;
  }
  return true;
}

std::optional<int> count_from_inventory(const Verdict& driver) {
  const std::string release = release_in_name(platform::real_path(driver.info->path));
  if (!is_plain_host(driver) || (release.empty() && !is_system_driver(driver))) return std::nullopt;
  std::optional<Inventory> gpus = inventory_from_kernel();
  if (!gpus) gpus = inventory_from_nvml();
  if (!gpus || last_version_in(gpus->release).major < oldest_driver_branch) return std::nullopt;
  if (!is_system_driver(driver) && release != gpus->release) return std::nullopt;
  const facts::Fact visible = facts::visible_devices();
  return visible ? count_visible(*visible, gpus->uuids) : static_cast<int>(gpus->uuids.size());
}

/// It runs in a child, where another thread may have left the loader's lock held. So it takes no lock.
std::string start_and_count() {
  platform::LibraryHandle driver = loaded_handle(Library::driver);
  if (!driver) driver = choose(Library::driver, known_host(Library::driver), Goal::load).handle;
  int count = 0;
  const bool started = driver && function_in<int(unsigned)>(driver, "cuInit")(0) == 0 &&
                       function_in<int(int*)>(driver, "cuDeviceGetCount")(&count) == 0;
  return cat(started && count <= most_devices ? count : 0);
}

Result<int> count_in_child(const LibraryInfo& driver) {
  using Ending = platform::ChildAnswer::Ending;
  if (platform::is_windows) return device_count();  // there is no fork to keep possible
  const auto [ending, text] = platform::ask_child([] { return start_and_count(); }, child_limit);
  if (fork_state.driver_started()) return device_count();  // another thread came first, and the child inherited that
  switch (ending) {
    case Ending::answered: return static_cast<int>(parse_number(text).value_or(0));
    case Ending::crashed:
      return Error(Reason::crashed, Library::driver, cat(driver.path, " crashed a child process, with ", text),
                   "reinstall the NVIDIA driver");
    case Ending::timed_out:
      return Error(Reason::timed_out, Library::driver,
                   cat(driver.path, " did not answer in ", child_limit.count(), " s"),
                   "if nvidia-smi hangs too, the GPU needs a reset or the host a reboot");
    case Ending::no_sound_child:
      return Error(Reason::timed_out, Library::driver, "every child process inherited a lock from another thread",
                   "ask before other threads start");
    default: return out_of_resources_error(Library::driver, "no child process could be started to ask the driver");
  }
}

}  // namespace
}  // namespace cushim::loader

cushim::Result<int> cushim::peek_device_count() {
  using namespace loader;
  if (fork_state.forbids_cuda() || fork_state.driver_started() || host_started_driver()) return device_count();
  const Verdict driver = locate(Library::driver);
  if (driver.transient) return *driver.error;
  if (driver.error || hidden_devices_error()) return 0;
  if (const std::optional<int> count = count_from_inventory(driver)) return *count;
  return count_in_child(*driver.info);
}
