// A host that has only what a test puts there.
#pragma once

#include "base/json.hpp"
#include "cushim/config.h"
#include "loader/common/catalogue.hpp"
#include "support/children.hpp"

#ifdef _WIN32
inline bool give_up_root() { return true; }
#else
#include <unistd.h>

inline bool give_up_root() { return geteuid() != 0 || setuid(65534) == 0; }
#endif

inline const std::string driver_name = loader::file_name_of(Library::driver);
inline const int dnn_major = loader::entry(Library::dnn).builds[0].soname, dnn_version = dnn_major == 8 ? 8907 : 91400;

inline void patch(std::string& bytes, const std::string& old_text, const std::string& new_text) {
  REQUIRE(contains(bytes, old_text));
  for (std::size_t at = 0; (at = bytes.find(old_text, at)) != std::string::npos; ++at)
    bytes.replace(at, new_text.size() + 1, new_text + '\0');
}

inline std::string fake(const std::string& soname, const std::string& behaviour = "", const std::string& needs = "") {
  std::string bytes = read_bytes(built(needs.empty() ? "FAKE_LIBRARY" : "FAKE_DEPENDANT"));
  patch(bytes, "BEHAVIOUR", " " + behaviour);
  const std::string prefix = platform::is_windows ? "" : "lib";
  if (!needs.empty()) patch(bytes, prefix + "fake-library-", needs);
  patch(bytes, prefix + (needs.empty() ? "fake-library-" : "fake-dependant-"), soname);
  return bytes;
}

struct Host {
  Host() {
    for (const char* variable :
         {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV", "CUDA_VISIBLE_DEVICES", "CUSHIM_DISABLE",
          "CUSHIM_LOG", "CUSHIM_SEARCH_PATH", "CUSHIM_DEVICE", "PYTHONPATH", "CUDNN_PATH", "NCCL_HOME", "NVHPC_ROOT",
          "CUDA_DEVICE_ORDER", "SLURM_JOB_ID", "KUBERNETES_SERVICE_HOST", platform::library_path_variable}) {
      set_env(variable, std::nullopt);
    }
    for (const Library library : known_libraries) set_env(loader::entry(library).variable, std::nullopt);
    set_env("CUSHIM_SYSTEM_ROOT", here("root"));
    use_path({"a", "b"});
  }

  /// Windows takes the driver from no PATH, so there these are search folders too.
  static void use_path(const std::vector<std::string>& folders) {
    std::string list;
    for (const std::string& folder : folders) list += cat(here(folder), platform::list_separator);
    set_env(platform::library_path_variable, list);
    if (platform::is_windows) set_env("CUSHIM_SEARCH_PATH", list);
  }

  static std::string put(const std::string& folder, const std::string& name, const std::string& behaviour = "",
                         const std::string& needs = "") {
    write_bytes(folder + "/" + name, fake(name, behaviour, needs));
    return here(folder + "/" + name);
  }

  static std::string driver(const std::string& folder, const std::string& behaviour = "") {
    return put(folder, driver_name, behaviour);
  }

  /// As an installer leaves it: libx.so.1 is a link to libx.so.<release>.
  static void name_release(const std::string& path, const std::string& release) {
    skip_on_windows("DLLs have no release in their names");
    const std::string real = path.substr(0, path.rfind(".so.") + 4) + release;
    fs::rename(path, real);
    fs::create_symlink(real, path);
  }

  static void kernel_module(const std::string& release) {
    write_bytes("root/proc/driver/nvidia/version", cat("NVRM version: NVIDIA UNIX x86_64 Kernel Module  ", release,
                                                       "  Sun Jul 27 07:14:19 UTC 2025\nGCC version:  12.2.0\n"));
    for (const char* node : {"nvidiactl", "nvidia-uvm", "nvidia0"}) write_bytes(cat("root/dev/", node), "");
  }

  static void open_kernel_module(const std::string& release) {
    write_bytes("root/proc/driver/nvidia/version",
                cat("NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  ", release));
  }

  enum PciId { tesla_k80 = 0x102d, gtx_1080 = 0x1b80, rtx_4090 = 0x2684, b200 = 0x2901, rtx_5090 = 0x2b85 };

  /// Puts a GPU on the bus and in the kernel module's list, and gives its folder in /sys.
  static std::string pci_gpu(PciId id, int bus = 0) {
    if (!platform::is_linux) skip("only Linux lists its GPUs so");
    const std::string address = cat("0000:0", bus, ":00.0"), folder = "root/sys/bus/pci/devices/" + address;
    fs::create_directories("root/proc/driver/nvidia/gpus/" + address);
    write_bytes(folder + "/vendor", "0x10de\n");
    write_bytes(folder + "/class", "0x030200\n");
    write_bytes(folder + "/device", cat("0x", hex(id), "\n"));
    return folder;
  }

  static std::string nvml(const std::string& folder, const std::string& behaviour) {
    return put(folder, loader::file_name_of(Library::nvml), behaviour);
  }

  static std::string released_driver(const std::string& folder, const std::string& release,
                                     const std::string& behaviour = "") {
    std::string path = driver(folder, behaviour);
    name_release(path, release);
    use_path({"compat", "b"});
    return path;
  }

  /// One of the libraries that have no quirks.
  static std::string library(Library which, const std::string& folder, int major, const std::string& behaviour = "",
                             const std::string& needs = "") {
    if (!loader::entry(which).compiled_in) skip(cat(loader::entry(which).title, " is compiled out"));
    return put(folder, loader::file_name_of(which, major), behaviour, needs);
  }

  /// A wheel's folder of libraries.
  static std::string wheel(const std::string& site, const std::string& package) {
    return cat(site, "/nvidia/", package, platform::is_windows ? "/bin" : "/lib");
  }

  static std::string blas_lt(const std::string& folder, int version) {
    return put(folder, loader::versioned_name("cublasLt", version / 10000), cat("version=", version));
  }

  static std::string blas(const std::string& folder, int version = 130100) {
    if (!CUSHIM_HAVE_BLAS) skip("cuBLAS is compiled out");
    const std::string lt = blas_lt(folder, version);
    return put(folder, loader::versioned_name("cublas", version / 10000), cat("version=", version),
               platform::file_name(lt));
  }

  static std::string dnn_part(const std::string& part) { return loader::versioned_name("cudnn_" + part, dnn_major); }
  static const char* some_part() { return dnn_major == 8 ? "cnn_infer" : "cnn"; }

  static std::string dnn(const std::string& folder, const std::string& more = "") {
    if (!CUSHIM_HAVE_DNN) skip("cuDNN is compiled out");
    const std::string behaviour = cat(more, " version=", dnn_version);
    for (const std::string& part :
         split(dnn_major == 8 ? "ops_infer ops_train cnn_infer cnn_train adv_infer adv_train"
                              : "graph ops cnn adv heuristic engines_precompiled engines_runtime_compiled",
               " ")) {
      put(folder, dnn_part(part), behaviour);
    }
    return put(folder, loader::versioned_name("cudnn", dnn_major), behaviour);
  }

  static std::string builtins(int major) {
    return platform::is_windows ? cat("nvrtc-builtins64_", major, "0.dll") : cat("libnvrtc-builtins.so.", major, ".0");
  }

  static std::string nvrtc(const std::string& folder, int major = 13, const std::string& more = "") {
    if (!CUSHIM_HAVE_NVRTC) skip("NVRTC is compiled out");
    put(folder, builtins(major));
    return put(folder, loader::file_name_of(Library::nvrtc, major), cat("version=", major * 10000, " ", more));
  }

  static void cut_short(const std::string& path) { write_bytes(path, read_bytes(path).substr(0, 20000)); }
  static bool is_mapped(const std::string& name) { return platform::mapped_library(name).has_value(); }
  static std::string events() { return platform::read_file(here("events"), 4096).value_or(""); }

  /// The library's part of `cushim doctor --json`, without the files tried.
  static std::string doctor_on(Library library, const std::string& timeout = "30") {
    const std::string json = run_program(
        {built("CUSHIM_COMMAND"), "doctor", "--json", "--timeout", timeout, cat("--require=", to_string(library))});
    REQUIRE_MESSAGE((json.ends_with("[exit status 0]") || json.ends_with("[exit status 1]")), json);
    const std::size_t start = json.find(cat("\"", to_string(library), "\": {"));
    return json.substr(start, json.find("\"tried\"", start) - start);
  }

  // Each of these holds for the doctor and for this process.

  static void expect_from(Library library, const std::string& path) {
    CHECK_HAS(
        doctor_on(library),
        cat("\"reason\": null,\n      \"message\": \"\",\n      \"hint\": \"\",\n      \"code\": 0,\n      \"path\": ",
            json_string(path)));
    CHECK(is_available(library));
    REQUIRE_OK(availability(library));
    CHECK(availability(library)->path == path);
  }

  static void expect(Library library, const char* reason, const std::vector<std::string>& words = {}) {
    const std::string json = doctor_on(library);
    CHECK_HAS(json, cat("\"reason\": \"", reason, "\""));
    CHECK_FALSE(is_available(library));
    CHECK(outcome(availability(library)) == reason);
    for (const std::string& word : words) {
      CHECK_HAS(explanation(availability(library)), word);
      CHECK_HAS(json, json_string(word).substr(1, json_string(word).size() - 2));
    }
  }
};
