#include "loader/fork_state.hpp"

#include "cushim/availability.hpp"
#include "platform/host.hpp"
#include "platform/process.hpp"

namespace cushim::loader {

constinit ForkState fork_state;

bool ForkState::forked_inside(Library library) const noexcept {
  return has(forked_inside_.load(std::memory_order_relaxed), library);
}

bool ForkState::driver_may_be_inherited() const {
  return driver_owner_ == 0 ? platform::is_forked_child() : driver_owner_ != platform::process_id();
}

std::mutex& ForkState::loader_mutex() {
  std::mutex& mutex = *loader_mutex_;
  // Two threads may both register the handler, which does no harm.
  if (!watching_) platform::on_fork_in_child([] { fork_state.enter_child(); });
  watching_ = true;
  return mutex;
}

void ForkState::own_driver() noexcept { driver_owner_ = platform::process_id(); }

void ForkState::begin_start() noexcept {
  start_ended_ = false;  // an earlier try may have ended with a failure that is not cached
  driver_started_ = true;
}

void ForkState::forbid_cuda_after_fork() noexcept {
  loader_mutex();
  driver_started_ = true;
}

void ForkState::enter_child() noexcept {
  if (std::mutex* mutex = loader_mutex_.peek()) {
    inherited_lock_ = !mutex->try_lock();
    if (!inherited_lock_) mutex->unlock();
  }
  forbids_cuda_ = driver_started_ || inherited_lock_;
  for (const Library library : known_libraries) {
    if (threads_inside_[index_of(library)] > 0) forked_inside_ |= bit_of(library);
    if (forbids_cuda_ || forked_inside(library)) detail::answers[index_of(library)] = detail::Answer::unknown;
  }
}

}  // namespace cushim::loader
