// Drivers that load, and what they then say.
#include "cushim/api/driver.hpp"
#include "loader/host.hpp"

TEST_CASE_FIXTURE(Host, "no driver anywhere") {
  expect(Library::driver, "not_found", {driver_name, "install its driver"});
}

TEST_CASE_FIXTURE(Host, "no driver, in a container that has the device files") {
  write_bytes("root/dev/nvidiactl", "");
  expect(Library::driver, "not_found", {"--gpus all"});
}

TEST_CASE_FIXTURE(Host, "a driver that lacks a function is available, and that slot is not supported") {
  expect_from(Library::driver, driver("a"));
  CUdeviceptr address = 0;
  CHECK(api::driver().cuMemAlloc(&address, 1) == CUDA_ERROR_NOT_SUPPORTED);
}

#define FAILING_DRIVER(behaviour, reason, ...)          \
  TEST_CASE_FIXTURE(Host, "a driver with " behaviour) { \
    driver("a", behaviour);                             \
    expect(Library::driver, reason, {__VA_ARGS__});     \
    CHECK(device_count() == 0);                         \
  }

FAILING_DRIVER("version=11080", "too_old", "11.8", "12.0")
FAILING_DRIVER("version=0", "init_failed", "nonsense")
FAILING_DRIVER("version=-858993460", "init_failed", "nonsense")
FAILING_DRIVER("devices=-5", "init_failed", "nonsense")
FAILING_DRIVER("devices=0", "no_device", "no GPU")
FAILING_DRIVER("init=100", "no_device", "100")
FAILING_DRIVER("init=804", "version_mismatch", "804")
FAILING_DRIVER("init=802", "init_failed", "802", "fabricmanager")
FAILING_DRIVER("init=999", "init_failed", "999", "suspend", "permissions")
FAILING_DRIVER("init=304", "init_failed", "304", "sandbox")
FAILING_DRIVER("init=2", "init_failed", "protect_shadow_gap", "ulimit -v")
FAILING_DRIVER("init=500", "init_failed", "500", "WSL")
FAILING_DRIVER("init=12345 names=1", "init_failed", "12345")

TEST_CASE_FIXTURE(Host, "a mismatch names the file's version and the kernel module's") {
  kernel_module("580.65.06");
  released_driver("compat", "550.54.15", "init=803");
  expect(Library::driver, "version_mismatch", {"550.54.15", "580.65.06", "803", "out of LD_LIBRARY_PATH"});
  CHECK(availability().error().code() == 803);
}

TEST_CASE_FIXTURE(Host, "an older compat driver is passed over before it is loaded") {
  kernel_module("580.65.06");
  released_driver("compat", "550.54.15", "crash=1");
  expect_from(Library::driver, released_driver("b", "580.65.06"));
}

TEST_CASE_FIXTURE(Host, "an older compat driver is passed over where the module is unknown") {
  released_driver("compat", "580.95.05", "crash=1");
  expect_from(Library::driver, released_driver("b", "580.178.04"));
}

TEST_CASE_FIXTURE(Host, "a compat driver that is newer than the module is used") {
  kernel_module("550.54.15");
  released_driver("b", "550.54.15");
  expect_from(Library::driver, released_driver("compat", "580.65.06"));
}

#define REFUSED_DRIVER(name, behaviour)                                           \
  TEST_CASE_FIXTURE(Host, "a newer compat driver that " name " is passed over") { \
    kernel_module("550.54.15");                                                   \
    released_driver("compat", "580.65.06", behaviour);                            \
    expect_from(Library::driver, released_driver("b", "550.54.15"));              \
  }

REFUSED_DRIVER("this GPU refuses", "init=804")
REFUSED_DRIVER("crashes", "crash=1")

TEST_CASE_FIXTURE(Host, "a refused driver whose link hides the host's own in the system's folder is passed over") {
  kernel_module("550.54.15");
  const std::string link = released_driver("root/usr/lib64", "550.54.15");
  fs::remove(link);
  released_driver("root/usr/lib64", "580.65.06", "init=804");
  expect_from(Library::driver, here("root/usr/lib64/libcuda.so.550.54.15"));
}

#define BUNDLED_DRIVER(name, module)                                                     \
  TEST_CASE_FIXTURE(Host, "a bundle's driver under a bare name is tried first, " name) { \
    if (module) kernel_module("580.65.06");                                              \
    const std::string own = released_driver("b", "580.65.06");                           \
    use_path({"bundle", "b"});                                                           \
    driver("bundle");                                                                    \
    CHECK_HAS(doctor_on(Library::driver), "/bundle/");                                   \
    driver("bundle", "init=803");                                                        \
    expect_from(Library::driver, own);                                                   \
  }

BUNDLED_DRIVER("where the module is known", true)
BUNDLED_DRIVER("where the module is unknown", false)

TEST_CASE_FIXTURE(Host, "a driver that matches the module is loaded with no trial") {
  kernel_module("580.65.06");
  released_driver("compat", "580.65.06");
  released_driver("b", "590.44.01");
  CHECK(is_available());
  CHECK(events() == "init ");
}

TEST_CASE_FIXTURE(Host, "the only driver is loaded with no trial") {
  kernel_module("550.54.15");
  released_driver("compat", "580.65.06");
  CHECK(is_available());
  CHECK(events() == "init ");
}

TEST_CASE_FIXTURE(Host, "a trial leaves this process free to choose its devices") {
  kernel_module("550.54.15");
  released_driver("compat", "580.65.06");
  released_driver("b", "550.54.15");
  int version = 0;
  CHECK(api::driver().cuDriverGetVersion(&version) == CUDA_SUCCESS);
  CHECK(in_fork([] { return outcome(availability()); }) == "ok");
}

TEST_CASE_FIXTURE(Host, "a driver off the OS's path gets the JIT of its own release") {
  const std::string jit = "libnvidia-ptxjitcompiler.so.1";
  released_driver("root/usr/local/nvidia/lib64", "550.54.15", "jit=1");
  name_release(put("root/usr/local/nvidia/lib64", jit), "550.54.15");
  put("b", jit);
  REQUIRE_OK(Kernel::load(context().value(), "PTX", "k"));
  CHECK(platform::mapped_library(jit) == here("root/usr/local/nvidia/lib64/libnvidia-ptxjitcompiler.so.550.54.15"));
}

TEST_CASE_FIXTURE(Host, "a JIT that is missing or damaged is named") {
  skip_on_windows("there the driver finds its JIT itself");
  driver("a", "jit=1");
  cut_short(put("a", "libnvidia-nvvm.so.4"));
  const std::string said = explanation(Kernel::load(context().value(), "PTX", "k"));
  CHECK_HAS(said, "libnvidia-ptxjitcompiler.so.1");
  CHECK_HAS(report().to_text(), "warning: the NVIDIA driver opens libnvidia-nvvm.so.4");
}

TEST_CASE_FIXTURE(Host, "a fault at boot is asked about again") {
  driver("a", "init=802 failures=1");
  write_bytes("no GPU yet", "");
  CHECK_HAS(explanation(availability()), "restart");
  CHECK(outcome(availability()) == "no_device");
  fs::remove("no GPU yet");
  CHECK(is_available());
}

TEST_CASE_FIXTURE(Host, "a host that stays without a GPU is not asked in a tight loop") {
  driver("a", "init=100");
  for (int i = 0; i < 1000; ++i) CHECK_FALSE(is_available());
  CHECK(events().size() < 20 * std::string("init ").size());
  if (!platform::is_windows) CHECK(in_fork([] { return outcome(availability()); }) == "no_device");
}

TEST_CASE_FIXTURE(Host, "a device that is busy when a module loads is asked again") {
  driver("a", "busy=1");
  const auto run = [] { return with_kernel("k", "k", [](const PtxTarget&) { return "PTX"; }, [](auto&, auto&) {}); };
  CHECK(outcome(run()) == "device_busy");
  CHECK(outcome(run()) == "ok");
}

#define HIDDEN_BY(value)                                                                          \
  TEST_CASE_FIXTURE(Host, "CUDA_VISIBLE_DEVICES='" value "' loads nothing, and may yet change") { \
    if (sizeof(value) == 1) skip_on_windows("Windows has no empty variables");                    \
    driver("a");                                                                                  \
    set_env("CUDA_VISIBLE_DEVICES", value);                                                       \
    expect(Library::driver, "devices_hidden", {"CUDA_VISIBLE_DEVICES=\"" value "\""});            \
    CHECK_FALSE(is_mapped(driver_name));                                                          \
    set_env("CUDA_VISIBLE_DEVICES", "0");                                                         \
    CHECK(is_available());                                                                        \
  }

HIDDEN_BY("")
HIDDEN_BY("-1")

TEST_CASE_FIXTURE(Host, "hidden devices on a host with no driver are still not_found") {
  set_env("CUDA_VISIBLE_DEVICES", "-1");
  expect(Library::driver, "not_found");
}

TEST_CASE_FIXTURE(Host, "a lack of memory is not cached") {
  driver("a", "init=2 failures=1");
  CHECK_FALSE(is_available());
  CHECK(is_available());
}

TEST_CASE_FIXTURE(Host, "any other failure is cached") {
  driver("a", "init=999 failures=1");
  CHECK_FALSE(is_available());
  CHECK_FALSE(is_available());
  CHECK(events() == "init ");
}

TEST_CASE_FIXTURE(Host, "many threads ask, and the driver starts once, with no context and no other library") {
  driver("a", "delay=20 devices=2");
  const std::string other = blas("a");
  on_threads(16, [](int) { CHECK(is_available()); });
  CHECK(device_count() == 2);
  CHECK(device_name(1).value() == "Fake GPU");
  CHECK(outcome(device_info(2)) == "invalid_argument");
  CHECK(outcome(device_info(-1)) == "invalid_argument");
  CHECK(events() == "init ");
  CHECK_FALSE(is_mapped(platform::file_name(other)));
}

TEST_CASE_FIXTURE(Host, "the driver's table only loads, and keeps the real functions whatever cuInit says") {
  driver("a", "init=100 version=12040");
  int version = 0;
  CHECK(api::driver().cuDriverGetVersion(&version) == CUDA_SUCCESS);
  CHECK(events().empty());
  CHECK_FALSE(is_available());
  CHECK(api::driver().cuDriverGetVersion(&version) == CUDA_SUCCESS);
  CHECK(version == 12040);
}

TEST_CASE_FIXTURE(Host, "a null handle that comes with success is an error") {
  driver("a");
  blas("a");
  dnn("a");
  CHECK_HAS(explanation(cushim::blas()), "cublasCreate reported success, and gave a null handle");
  CHECK_HAS(explanation(cushim::blas_lt()), "null handle");
  CHECK_HAS(explanation(cushim::dnn()), "null handle");
}

TEST_CASE_FIXTURE(Host, "the calibration key names the model and the driver's release") {
  released_driver("b", "580.65.06", "sm=86");
  CHECK(calibration_key().value() == "fake-gpu-sm86x0-cuda13.0-580.65.06");
}

TEST_CASE_FIXTURE(Host, "with no driver every accessor gives a reason") {
  for (const std::string& reason :
       {outcome(context()), outcome(current_stream()), outcome(device_info()), outcome(device_name()),
        outcome(calibration_key()), outcome(Buffer::allocate(1)), outcome(PinnedBuffer::allocate(1)),
        outcome(with_kernel("key", "entry", [](const PtxTarget&) { return ""; }, [](auto&, auto&) {}))}) {
    CHECK(reason == "not_found");
  }
  for (const std::string& reason :
       {outcome(cushim::blas()), outcome(cushim::blas_lt()), outcome(blas_lt_workspace())}) {
    CHECK(reason == (CUSHIM_HAVE_BLAS ? "needs_driver" : "compiled_out"));
  }
  for (const std::string& reason : {outcome(cushim::dnn()), outcome(dnn_workspace())})
    CHECK(reason == (CUSHIM_HAVE_DNN ? "needs_driver" : "compiled_out"));
  CHECK_FALSE(cached_context());
  CHECK_FALSE(has_current_context());
  warm_up({Library::blas});
}
