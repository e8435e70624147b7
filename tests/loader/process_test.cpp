// Forks, probes, and programs that are built in unusual ways.
#include <sstream>

#include "cushim/api/driver.hpp"
#include "loader/host.hpp"

#ifndef _WIN32
#include <link.h>
#include <pthread.h>
#include <sys/wait.h>
#endif

namespace {

std::string ask_driver() { return outcome(availability()); }

void probe_beside_a_stuck_thread() {
  std::thread asking([] { is_available(); });
  while (Host::events().empty()) std::this_thread::sleep_for(1ms);
  CHECK(probe_isolated(50ms)[Library::driver].error.value().reason() == Reason::timed_out);
  CHECK(probe_isolated(30s).available());
  asking.join();
}

std::string read_maps() { return (std::ostringstream() << std::ifstream("/proc/self/maps").rdbuf()).str(); }

bool has_no_children() {
#ifdef _WIN32
  return true;
#else
  return waitpid(-1, nullptr, WNOHANG) == -1;
#endif
}

}  // namespace

TEST_CASE_FIXTURE(Host, "a child forked before any query works") {
  driver("a");
  CHECK(in_fork(ask_driver) == "ok");
}

TEST_CASE_FIXTURE(Host, "a child forked after loading alone works") {
  driver("a");
  int version = 0;
  REQUIRE(api::driver().cuDriverGetVersion(&version) == CUDA_SUCCESS);
  CHECK(in_fork(ask_driver) == "ok");
}

TEST_CASE_FIXTURE(Host, "a child forked after a query answers forked, and leaves the driver alone") {
  driver("a");
  blas("a");
  REQUIRE(is_available());
  CHECK(in_fork([] {
          return cat(is_available(), device_count(), ask_driver(), outcome(context()), outcome(cushim::blas()));
        }) == "00forkedforkedforked");
  CHECK(events() == "init ");
  CHECK(is_available());
}

TEST_CASE_FIXTURE(Host, "a child keeps its parent's reason for having no driver") {
  REQUIRE_FALSE(is_available());
  CHECK(in_fork(ask_driver) == "not_found");
}

TEST_CASE_FIXTURE(Host, "a child forked while another thread is inside a query does not hang") {
  skip_on_windows("Windows has no fork");
  driver("a", "delay=300");
  std::thread asking([] { is_available(); });
  while (events().empty()) std::this_thread::sleep_for(1ms);
  CHECK(in_fork(ask_driver) == "forked");
  asking.join();
}

TEST_CASE_FIXTURE(Host, "code 3 means a fork only where there was one") {
  driver("a", "init=3");
  CHECK_HAS(doctor_on(Library::driver), "HMM");
  int version = 0;
  REQUIRE(api::driver().cuDriverGetVersion(&version) == CUDA_SUCCESS);
  CHECK(in_fork(ask_driver) == "forked");
  CHECK(ask_driver() == "init_failed");
}

TEST_CASE_FIXTURE(Host, "a child forked while another thread is inside NVRTC does not wait for it") {
  skip_on_windows("Windows has no fork");
  nvrtc("a", 13, "delay=300");
  const auto compile = [] { return outcome(compile_to_ptx({""}, "sm_80")); };
  std::thread compiling(compile);
  while (events().empty()) std::this_thread::sleep_for(1ms);
  CHECK(in_fork(compile) == "forked");
  compiling.join();
  CHECK(in_fork(compile) == "compile_failed");
}

TEST_CASE_FIXTURE(Host, "a probe gives the whole report, and leaves this process untouched") {
  skip_on_windows("Windows probes in this process");
  driver("a", "devices=2");
  blas("a");
  dnn("a");
  nvrtc("a");
  const Report probed = probe_isolated(30s);
  CHECK_FALSE(is_mapped(driver_name));
  CHECK(in_fork(ask_driver) == "ok");
  REQUIRE_OK(configure({}));
  CHECK(probed.to_json() == report().to_json());
  CHECK(has_no_children());
}

TEST_CASE_FIXTURE(Host, "once the driver has started a probe is the report") {
  driver("a");
  REQUIRE(is_available());
  const Report probed = probe_isolated(30s);
  CHECK(probed.available());
  CHECK(events() == "init ");
  CHECK(contains(probed.to_text(), "Windows has no fork") == platform::is_windows);
}

TEST_CASE_FIXTURE(Host, "a driver that crashes is reported, and the other libraries still are") {
  const std::string path = driver("a", "crash=1");
  nvrtc("a");
  CHECK_HAS(doctor_on(Library::driver), "\"crashed\"");
  CHECK_HAS(doctor_on(Library::nvrtc), "\"available\": true");
  if (platform::is_windows) return;
  const Report probed = probe_isolated(30s);
  CHECK_HAS(to_string(probed[Library::driver].error.value()),
            cat("crashed: ", path, " crashed the probe, with signal 6"));
  CHECK(has_no_children());
}

TEST_CASE_FIXTURE(Host, "a driver that hangs is timed out, and leaves no zombie") {
  driver("a", "delay=1000000");
  CHECK_HAS(doctor_on(Library::driver, "0.5"), "\"timed_out\"");
  if (platform::is_windows) return;
  CHECK(probe_isolated(300ms)[Library::driver].error.value().reason() == Reason::timed_out);
  CHECK(has_no_children());
}

TEST_CASE_FIXTURE(Host, "a probe keeps its deadline while another thread is stuck in the driver") {
  skip_on_windows("Windows probes in this process");
  driver("a", "delay=2000");
  probe_beside_a_stuck_thread();
}

TEST_CASE_FIXTURE(Host, "a probe keeps its deadline while another thread is stuck in a second try") {
  skip_on_windows("Windows probes in this process");
  driver("a", "delay=2000");
  set_env("CUDA_VISIBLE_DEVICES", "-1");
  REQUIRE(ask_driver() == "devices_hidden");
  set_env("CUDA_VISIBLE_DEVICES", "0");
  probe_beside_a_stuck_thread();
}

TEST_CASE_FIXTURE(Host, "a probe that inherits the OS loader's lock is tried again") {
  if (!platform::is_linux || under_tsan) skip("this needs glibc's own lock");
  driver("a");
  static std::atomic<bool> holding = false;
  std::thread holder([] {
#ifndef _WIN32
    dl_iterate_phdr(
        [](dl_phdr_info*, std::size_t, void*) {
          holding = true;
          std::this_thread::sleep_for(200ms);
          return 1;
        },
        nullptr);
#endif
  });
  wait_for(holding);
  std::thread peeker([] { CHECK(peek_device_count().value() == 1); });
  CHECK(probe_isolated(30s).available());
  peeker.join();
  holder.join();
}

TEST_CASE_FIXTURE(Host, "a child that asks runs none of the program's fork handlers") {
  if (!platform::is_linux || under_tsan || !is_mapped("libc.so.6")) skip("this needs glibc's own fork");
  driver("a");
#ifndef _WIN32
  const auto handler = [] { write_bytes("a handler ran", ""); };
  pthread_atfork(handler, handler, handler);
#endif
  CHECK(peek_device_count().value() == 1);
  CHECK(probe_isolated(30s).available());
  CHECK_FALSE(fs::exists("a handler ran"));
}

TEST_CASE_FIXTURE(Host, "a child that asks is unharmed by a thread that loads libraries") {
  if (!platform::is_linux || under_sanitizer) skip("this needs glibc's own loader and allocator");
  driver("a");
  const std::string other = put("other", "libother.so");
  std::atomic<bool> done = false;
  std::thread loading([&] {
    for (; !done; std::this_thread::sleep_for(50us)) {
      platform::close_library(platform::open_library(other).handle);
    }
  });
  for (int i = 0; i < 10; ++i) {
    CHECK(explanation(peek_device_count()) == "ok");
    CHECK(probe_isolated(60s, {Library::driver}).available());
  }
  done = true;
  loading.join();
}

TEST_CASE_FIXTURE(Host, "a statically linked program is told why it cannot load") {
  driver("a");
  CHECK(run_program({built("STATIC_PROGRAM")}) == "unsupported_platform[exit status 0]");
}

TEST_CASE_FIXTURE(Host, "a plug-in that only asked can be unloaded, and the process forked") {
  if (under_sanitizer) skip("the answers are never destroyed, which is a leak once their plug-in has gone");
  driver("a");
  const platform::OpenedLibrary plugin = platform::open_library(built("PLUGIN"));
  REQUIRE(plugin.handle);
  CHECK(reinterpret_cast<bool (*)()>(platform::find_symbol(plugin.handle, "plugin_asks"))());
  platform::close_library(plugin.handle);
  if (platform::is_linux) CHECK_FALSE(contains(read_maps(), platform::file_name(built("PLUGIN"))));
  if (!platform::is_windows) CHECK(in_fork([] { return "alive"; }) == "alive");
}

TEST_CASE_FIXTURE(Host, "a plug-in is unloaded, and then a thread that used it ends") {
  set_env("CUSHIM_DRIVER_PATH", built("STUBS"));
  const platform::OpenedLibrary plugin = platform::open_library(built("PLUGIN"));
  REQUIRE(plugin.handle);
  std::atomic<bool> used = false, unloaded = false;
  std::thread user([&] {
    CHECK(reinterpret_cast<bool (*)()>(platform::find_symbol(plugin.handle, "plugin_takes_a_stream"))());
    used = true;
    wait_for(unloaded);
  });
  wait_for(used);
  platform::close_library(plugin.handle);
  unloaded = true;
  user.join();
}

TEST_CASE_FIXTURE(Host, "a hundred loads of a plug-in take no more device memory than one") {
  set_env("CUSHIM_DRIVER_PATH", built("STUBS"));
  std::set<std::size_t> free_after;
  for (int load = 0; load < 100; ++load) {
    // Off the main thread, where nothing else keeps it mapped.
    std::thread([] {
      const platform::OpenedLibrary plugin = platform::open_library(built("PLUGIN"));
      CHECK(reinterpret_cast<bool (*)()>(platform::find_symbol(plugin.handle, "plugin_takes_a_workspace"))());
      platform::close_library(plugin.handle);
    }).join();
    free_after.insert(context()->memory()->free);
  }
  CHECK(free_after.size() == 1);
  CHECK(*free_after.begin() < context()->memory()->total);
}
