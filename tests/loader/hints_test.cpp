// A hint names what was observed of the host, and nothing that was not.
#include "platform/host.hpp"

#include "loader/host.hpp"

#ifndef _WIN32
#include <sys/resource.h>
#endif

namespace {

/// A host on which nothing is wrong but the driver's answer.
struct SoundHost : Host {
  SoundHost() {
    if (!platform::is_linux) skip("these facts are Linux's");
    kernel_module("580.65.06");
  }

  /// The hint must gain `words` through `change`.
  template <class Change>
  static void expect_hint_after(const Change& change, const std::string& words) {
    CHECK_FALSE(contains(doctor_on(Library::driver), words));
    change();
    CHECK_HAS(doctor_on(Library::driver), words);
  }
};

enum class Limit { address_space, descriptors };

void set_limit([[maybe_unused]] Limit limit, [[maybe_unused]] std::uint64_t value) {
#ifndef _WIN32
  const auto resource = limit == Limit::address_space ? RLIMIT_AS : RLIMIT_NOFILE;
  rlimit now{};
  getrlimit(resource, &now);
  now.rlim_cur = value;
  REQUIRE(setrlimit(resource, &now) == 0);
#endif
}

}  // namespace

#define HINT(name, code, words, ...)                     \
  TEST_CASE_FIXTURE(SoundHost, "the hint names " name) { \
    if (code) driver("a", cat("init=", code));           \
    expect_hint_after([] { __VA_ARGS__; }, words);       \
  }

HINT("a missing control node", 100, "/dev/nvidiactl is missing", fs::remove("root/dev/nvidiactl"))
HINT("a missing uvm node", 999, "/dev/nvidia-uvm is missing", fs::remove("root/dev/nvidia-uvm"))
HINT("Jetson's missing node", 999, "/dev/nvmap is missing", write_bytes("root/etc/nv_tegra_release", ""))
HINT("a Slurm job without a GPU", 100, "--gres", set_env("SLURM_JOB_ID", "7"))
HINT("MIG instances", 100, "MIG", fs::create_directories("root/proc/driver/nvidia/capabilities/gpu0/mig/gi1"))
HINT("MIG mode with no instance", 3, "has no instance", nvml("a", "mig=1"))
HINT("the proprietary module on Blackwell", 100, "nvidia-open", pci_gpu(rtx_5090))
HINT("a driver from before Blackwell", 100, "570 or later", pci_gpu(b200); open_kernel_module("550.54.15"))
HINT("a Kepler", 100, "470", pci_gpu(tesla_k80))
HINT("a GPU that the branch has dropped", 100, "580 branch", pci_gpu(gtx_1080); kernel_module("590.48.01"))
HINT("the open module on Pascal", 100, "older than Turing", pci_gpu(gtx_1080); open_kernel_module("580.65.06"))
HINT("a GPU that reads as ones", 999, "0000:00:00.0 has fallen off",
     write_bytes(pci_gpu(rtx_4090) + "/config", std::string(64, '\xff')))
HINT("a GPU that NVML has lost", 999, "fallen off the bus", nvml("a", "handle=15"))
HINT("an ECC error that NVML has counted", 999, "ECC", nvml("a", "ecc=1"))
HINT("a confidential VM that is not ready", 802, "conf-compute", nvml("a", "confidential=1"))
HINT("a fabric that is not up", 802, "fabric is not up", nvml("a", "fabric=2"))
HINT("a vGPU", 801, "nvidia-gridd", nvml("a", "virtual=2"))
HINT("a mistyped order of devices", 101, "CUDA_DEVICE_ORDER is", set_env("CUDA_DEVICE_ORDER", "pci_bus_id"))
HINT("a container", 100, "--gpus all", write_bytes("root/.dockerenv", ""))
HINT("the folder of MPS", 805, "/run/mps", set_env("CUDA_MPS_PIPE_DIRECTORY", "/run/mps"))
HINT("a list of devices", 101, "CUDA_VISIBLE_DEVICES", set_env("CUDA_VISIBLE_DEVICES", "0,0"))
HINT("Flatpak", 0, "Flatpak", write_bytes("root/.flatpak-info", ""))
HINT("Apptainer", 0, "--nv", set_env("APPTAINER_CONTAINER", "/x.sif"))
HINT("a file on the library path", 0, "names the file", set_env("LD_LIBRARY_PATH", Host::driver("lib")))

TEST_CASE_FIXTURE(SoundHost, "a healthy GPU adds nothing to a hint") {
  for (const int code : {3, 46, 100, 101, 801, 802, 999}) {
    fs::remove_all("root/sys");
    fs::remove_all("a");
    driver("a", cat("init=", code));
    const std::string before = doctor_on(Library::driver);
    open_kernel_module("580.65.06");
    write_bytes(pci_gpu(rtx_5090) + "/config", "\xff\xff\xff\xff" + std::string(60, '\0'));  // as a virtual function's
    nvml("a", "virtual=2 licensed=1 fabric=3");
    set_env("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    CHECK(doctor_on(Library::driver) == before);
  }
}

TEST_CASE_FIXTURE(SoundHost, "a cause that was observed leaves out the guesses") {
  driver("a", "init=999");
  CHECK_HAS(doctor_on(Library::driver), "suspend");
  nvml("a", "handle=15");
  CHECK_FALSE(contains(doctor_on(Library::driver), "suspend"));
}

TEST_CASE_FIXTURE(SoundHost, "a dropped GPU is named though the kernel module would not stay loaded") {
  fs::remove_all("root");
  released_driver("b", "590.48.01", "init=100");
  pci_gpu(gtx_1080);
  CHECK_HAS(explanation(availability()), "580 branch");
}

TEST_CASE_FIXTURE(SoundHost, "a vGPU that refuses a context is known by its name") {
  driver("a", "retain=46 vgpu=1");
  CHECK_HAS(explanation(context()), "nvidia-gridd");
}

TEST_CASE_FIXTURE(SoundHost, "an ECC error is not blamed on a kernel") {
  driver("a", "retain=214");
  CHECK_HAS(explanation(context()), "nvidia-smi -q -d ECC");
  CHECK_FALSE(contains(explanation(context()), "compute-sanitizer"));
}

TEST_CASE_FIXTURE(SoundHost, "the hint names a node that this user may not open") {
  driver("a", "init=100");
  fs::permissions("root/dev/nvidiactl", fs::perms::none);
  fs::permissions(".", fs::perms::all);
  if (!give_up_root()) skip("root may open anything");
  CHECK_HAS(explanation(availability()), "this user may not open /dev/nvidiactl");
}

TEST_CASE_FIXTURE(SoundHost, "a library that differs from the module is named, whatever the code") {
  released_driver("b", "580.95.05", "init=100");
  expect(Library::driver, "version_mismatch", {"580.95.05", "580.65.06", "reboot"});
}

TEST_CASE_FIXTURE(SoundHost, "no hint takes a system folder off the path") {
  released_driver("root/usr/lib", "590.44.01", "init=804");
  use_path({"root/usr/lib"});
  expect(Library::driver, "version_mismatch", {"remove " + here("root/usr/lib/libcuda.so.590.44.01")});
  CHECK_FALSE(contains(explanation(availability()), "out of"));
}

TEST_CASE_FIXTURE(SoundHost, "a library on a noexec mount is no lack of memory") {
  driver("a");
  fs::create_directories("mount");
  set_env("CUSHIM_DRIVER_PATH", here("mount"));
  const std::string script = cat("mount -t tmpfs -o noexec none mount && cp a/* mount && exec \"$0\" doctor");
  const std::string said =
      finish(platform::Child::start({"/usr/bin/unshare", "-Urm", "sh", "-c", script, built("CUSHIM_COMMAND")}));
  if (!contains(said, "driver: ")) skip("this machine gives no private mounts");
  CHECK_HAS(said, "driver: unavailable (bad_file)");
  CHECK_HAS(said, "mounted noexec");
}

TEST_CASE_FIXTURE(SoundHost, "a later lack of memory names ulimit -v only where it is set") {
  if (under_sanitizer) skip("a sanitizer reserves more than any limit");
  driver("a", "retain=2");
  CHECK_FALSE(contains(explanation(context()), "ulimit"));
  set_limit(Limit::address_space, std::uint64_t{1} << 40);
  if (!platform::address_space_limit()) skip("this machine ignores the limit");
  CHECK_HAS(explanation(context()), "`ulimit -v` is 1048576 MiB");
}

TEST_CASE_FIXTURE(SoundHost, "a search without descriptors is made again") {
  if (under_sanitizer) skip("UBSan needs descriptors of its own");
  const std::string path = nvrtc("root/usr/local/cuda-13.0/lib64");
  set_limit(Limit::descriptors, 3);
  const std::string starved = outcome(availability(Library::nvrtc));
  set_limit(Limit::descriptors, 256);
  CHECK(starved == "out_of_memory");
  expect_from(Library::nvrtc, path);
}

TEST_CASE_FIXTURE(Host, "a handle that cannot be made on a full GPU is a lack of memory") {
  driver("a", "free_mib=20");
  blas("a");
  put("a", loader::file_name_of(Library::blas, 13), "create=1");
  CHECK(outcome(cushim::blas()) == "out_of_memory");
  CHECK_HAS(explanation(cushim::blas()), "20 of the device's 1024 MiB are free");
}

TEST_CASE_FIXTURE(Host, "on a GPU with room it is not") {
  driver("a");
  blas("a");
  put("a", loader::file_name_of(Library::blas, 13), "create=1");
  CHECK(outcome(cushim::blas()) == "call_failed");
}

TEST_CASE_FIXTURE(Host, "NVRTC's failures are told apart") {
  nvrtc("a", 12, "compile=6");
  CHECK_HAS(explanation(compile_to_ptx({""}, "sm_120")),
            "NVRTC 12.0 compiles for sm_50 to sm_90, and does not know sm_120");
  CHECK(compile_to_ptx({""}, "sm_90a").error().hint().empty());
  write_bytes("log", "kernel.cu(1): catastrophic error: out of memory");
  CHECK(outcome(compile_to_ptx({""}, "sm_90")) == "out_of_memory");
  write_bytes("log", "kernel.cu(1): catastrophic error: could not open source file \"cuda_fp16.h\"");
  for (const char* cure : {"pip install nvidia-cuda-runtime-cu12", "CudaSource::headers"})
    CHECK_HAS(explanation(compile_to_ptx({""}, "sm_90")), cure);
}
