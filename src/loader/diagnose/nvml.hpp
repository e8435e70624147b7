// Asks NVML about the GPUs. That takes milliseconds, starts no driver, and leaves the process free to fork.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/inspect/loading.hpp"

namespace cushim::loader {

/// NVML, started for as long as this lives. Where there is none, or the GPU is simulated, every question goes
/// unanswered.
class Nvml {
 public:
  using Device = void*;
  /// nvmlReturn_t, under nvml.h's names.
  enum Status {
    success = 0,
    not_supported = 3,
    driver_not_loaded = 9,
    function_not_found = 13,
    gpu_is_lost = 15,
    version_mismatch = 18
  };

  Nvml();
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml() { call("nvmlShutdown"); }

  std::optional<std::string> driver_release() const;
  /// Nothing if any one cannot be reached.
  std::optional<std::vector<Device>> devices() const;
  std::optional<std::string> uuid(Device device) const;
  std::optional<bool> in_mig_mode(Device device) const;
  /// Behind an NVSwitch, cuInit fails until the fabric manager has set the GPU up. Nothing if NVML knows of no fabric.
  std::optional<bool> fabric_is_up(Device device) const;

  // Each of these is false where NVML does not tell.
  bool has_lost_gpu() const;
  /// In a confidential VM, the GPUs take no work until they are declared ready.
  bool awaits_attestation() const;
  /// It is in MIG mode, and has none.
  bool lacks_mig_instance(Device device) const;
  bool fabric_is_down(Device device) const { return fabric_is_up(device) == false; }
  /// An uncorrectable one, since the driver was loaded.
  bool has_ecc_error(Device device) const;
  bool is_vgpu(Device device) const;
  bool has_licence(Device device) const;

 private:
  std::optional<unsigned> device_count() const;
  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const {
    const auto function = library_ ? function_in<int(Arguments...)>(library_, name) : nullptr;
    return function ? function(arguments...) : function_not_found;
  }

  platform::LibraryHandle library_ = nullptr;
};

}  // namespace cushim::loader
