// The part of lifetime.hpp that is the same on every system.
#include "platform/lifetime.hpp"

#include <atomic>

namespace cushim::platform {
namespace {

constinit std::atomic<bool> exiting = false;
constinit std::atomic<void (*)()> exit_hook = nullptr;

}  // namespace

bool is_exiting() noexcept { return exiting.load(std::memory_order_relaxed); }

void on_exit(void (*hook)()) noexcept { exit_hook = hook; }

void begin_exit() noexcept {
  exiting = true;
  if (const auto hook = exit_hook.exchange(nullptr)) hook();
}

}  // namespace cushim::platform
