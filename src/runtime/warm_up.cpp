#include "cushim/warm_up.hpp"

#include <thread>

#include "base/exceptions.hpp"
#include "base/immortal.hpp"
#include "loader/common/settings.hpp"
#include "platform/lifetime.hpp"
#include "platform/system.hpp"
#include "runtime/device.hpp"

namespace cushim {
namespace {

struct WarmUpThreads {
  std::mutex mutex;
  std::vector<std::thread> threads;
};

constinit Immortal<WarmUpThreads> warm_up_threads;

// NVIDIA's libraries must not be torn down under a thread that is still starting them.
void join_warm_up_threads() {
  if (loader::fork_state.forbids_cuda()) return;
  std::unique_lock lock(warm_up_threads->mutex);
  std::vector<std::thread> threads = std::move(warm_up_threads->threads);
  lock.unlock();
  // Windows runs this under its exit lock, which a thread that loads a DLL needs. It stops them all before it unloads
  // any.
  for (std::thread& thread : threads) {
    if (platform::is_windows || thread.get_id() == std::this_thread::get_id()) {
      thread.detach();
    } else {
      thread.join();
    }
  }
}

template <class Work>
void start_warm_up_thread(Work work) {
  const std::lock_guard lock(warm_up_threads->mutex);
  warm_up_threads->threads.emplace_back([work] { ignore_exceptions(work); });
}

}  // namespace

void warm_up(const std::vector<Library>& libraries) noexcept {
  static std::atomic<unsigned> begun = 0;  // a bit for each library
  const unsigned context_bit = loader::bit_of(Library::driver);
  ignore_exceptions([&] {
    if (loader::fork_state.forbids_cuda() || platform::is_exiting()) return;
    unsigned wanted = context_bit;
    for (const Library library : libraries) {
      if (loader::index_of(library) < loader::library_count) wanted |= loader::bit_of(library);
    }
    wanted &= ~begun.fetch_or(wanted);
    if (wanted == 0) return;

    loader::settings();  // reads the environment now, before the program can change it under another thread
    loader::fork_state.forbid_cuda_after_fork();
    platform::pin_own_binary();
    platform::on_exit(join_warm_up_threads);
    platform::watch_for_exit();
    platform::watch_main_thread();
    // Both wait for cuInit. After it the context takes the GPU's time, and loading the CPU's.
    if ((wanted & context_bit) != 0) {
      start_warm_up_thread([] {
        if (is_available() && !platform::is_exiting()) (void)detail::default_device();
      });
    }
    if (wanted != context_bit) {
      start_warm_up_thread([wanted] {
        is_available();  // which NVRTC would not wait for, though the GPU decides its version
        for (const Library library : known_libraries) {
          if (loader::has(wanted, library) && !platform::is_exiting()) is_available(library);
        }
      });
    }
  });
}

}  // namespace cushim
