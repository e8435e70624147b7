// Finds races among all operations. A kernel's accesses are seen as it runs, and the others' are the ranges they list.
#pragma once

#include "detect/downloads.hpp"
#include "detect/kernel_races.hpp"
#include "detect/uploads.hpp"

namespace cushim::detect {

class Races {
 public:
  explicit Races(Reporter& reporter) : reporter_(reporter), uploads_(reporter), downloads_(reporter) {}

  void released(const sim::Allocation& allocation);
  void queued(const sim::Operation& operation);
  void started(const sim::Operation& operation);
  /// For a kernel that has started. Accesses and uses of uninitialised values are passed on to `uses`.
  std::unique_ptr<KernelRaces> watch(const sim::Operation& kernel, ptx::Observer& uses);
  void touched(const sim::Operation& operation, const sim::Range& range);
  /// `kernel` is what watch() gave, if it was called.
  void finished(const sim::Operation& operation, KernelRaces* kernel);
  void host_ordered(const sim::Clock& host, bool has_waited);

 private:
  /// The host may have held back what follows the operation, and so may have used the memory of pending copies.
  void excuse_host_after(const sim::Operation& operation);
  CodeFacts& facts_of(const std::shared_ptr<sim::Module>& module);

  Reporter& reporter_;
  PendingUploads uploads_;
  PendingDownloads downloads_;
  History history_;
  Shadows shadows_;
  std::map<std::weak_ptr<sim::Module>, CodeFacts, std::owner_less<>> facts_;
  std::map<u64, Task*> running_;      ///< by serial
  std::map<u64, sim::Clock> queued_;  ///< the host's clock, by serial
};

}  // namespace cushim::detect
