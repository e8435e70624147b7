#include "loader/diagnosis.hpp"

#include "loader/catalogue.hpp"
#include "loader/loading.hpp"
#include "loader/search.hpp"
#include "loader/settings.hpp"
#include "platform/process.hpp"
#include "platform/text.hpp"

namespace cushim::loader {
namespace {

struct InitAdvice {
  int code;
  Reason reason;
  const char* hint;
};

constexpr InitAdvice init_advice[] = {
    {2, Reason::init_failed,
     "the driver could not reserve address space: raise `ulimit -v`, or under ASan set "
     "ASAN_OPTIONS=protect_shadow_gap=0"},
    {3, Reason::forked, "the driver was started before this process was forked; fork first, or use exec or spawn"},
    {46, Reason::device_busy, "another process may hold the GPU in exclusive mode; see nvidia-smi"},
    {101, Reason::init_failed, "check CUDA_VISIBLE_DEVICES for a repeated or unknown device"},
    {304, Reason::init_failed, "a sandbox (seccomp, AppArmor, SELinux) may be blocking /dev/nvidia* or /proc"},
    {500, Reason::init_failed, "under WSL, upgrade the NVIDIA Container Toolkit (1.14.4 or later) or Docker Desktop"},
    {802, Reason::init_failed, "start nvidia-fabricmanager, in the driver's own version, and wait for it"},
    {999, Reason::init_failed,
     "after a suspend, reload the nvidia_uvm module; otherwise check the permissions of /dev/nvidia*"},
};

bool is_release(std::string_view word) {
  return word.find_first_not_of("0123456789.") == std::string_view::npos && contains(word, ".") &&
         last_version_in(word).major >= 100;  // Jetson's libcuda.so.1.1 is no release
}

bool has_device_files() {
  for (const char* file : {"/dev/nvidiactl", "/dev/nvidia0", "/dev/dxg"}) {
    if (platform::exists(system_path(file))) return true;
  }
  return false;
}

/// Such as "cuInit: 803, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH". A broken driver may not know its own codes.
std::string call_and_code(const char* call, int code, platform::LibraryHandle driver) {
  const auto get_name = function_in<int(int, const char**)>(driver, "cuGetErrorName");
  const char* name = nullptr;
  return get_name && get_name(code, &name) == 0 && name ? cat(call, ": ", code, ", ", name) : cat(call, ": ", code);
}

Error mismatch_error(const std::string& path, const std::string& detail, int code) {
  const std::string real_path = platform::real_path(path), release = driver_release(real_path);
  const std::optional<std::string> module = kernel_module_version();
  const std::string file = release.empty() ? real_path : cat(real_path, " is version ", release, ", and");
  const std::string message =
      module && !release.empty() ? cat(real_path, " is version ", release, ", but the kernel module is ", *module)
                                 : cat(file, " does not suit the kernel module", module ? ", which is " + *module : "");
  return {Reason::version_mismatch, Library::driver, cat(message, " (", detail, ")"),
          contains(real_path, "/compat") || code == 804
              ? cat("take ", platform::parent(path), " out of ", platform::library_path_variable,
                    " and ld.so.conf, or reboot if the driver was just upgraded")
              : "reboot if the driver was just upgraded; otherwise install the library and the module in one version",
          code};
}

}  // namespace

std::optional<std::string> kernel_module_version() {
  if (!platform::is_linux) return std::nullopt;
  for (const char* file : {"/proc/driver/nvidia/version", "/sys/module/nvidia/version"}) {
    for (std::string& word : split(platform::read_file(system_path(file), 4096).value_or(""), " \t\n")) {
      if (is_release(word)) return std::move(word);
    }
  }
  return std::nullopt;
}

std::string driver_release(const std::string& real_path) {
  const std::size_t at = real_path.rfind(".so.");
  return at != std::string::npos && is_release(real_path.substr(at + 4)) ? real_path.substr(at + 4) : "";
}

std::optional<Error> hidden_devices_error() {
  const std::optional<std::string> visible = platform::untrusted_environment("CUDA_VISIBLE_DEVICES");
  if (visible != "" && visible != "-1") return std::nullopt;
  return Error(Reason::devices_hidden, Library::driver, cat("CUDA_VISIBLE_DEVICES=\"", *visible, "\" hides every GPU"),
               "unset CUDA_VISIBLE_DEVICES, or list the GPUs to use");
}

Error not_found_error(Library library, const std::vector<std::string>& names, const std::string& simulated_folder) {
  const Entry& known = entry(library);
  const std::string wanted = names.size() > 1 && known.majors[1] != 0 ? cat(names[0], " or ", names[1]) : names[0];
  if (library != Library::nvrtc && !simulated_folder.empty()) {
    return {Reason::not_found, library, cat(simulated_folder, " has no simulated ", wanted),
            cat("build the simulated GPU with -D", known.build_option, "=enabled")};
  }
  if (const auto& place = settings()[library].path) {
    return {Reason::not_found, library,
            cat(place->via, " is ", place->path,
                platform::exists(place->path) ? ", which has no " + wanted : ", which does not exist"),
            cat("correct ", place->via, ", or unset it to search the usual places")};
  }
  std::string hint = cat("install ", known.title, ", or name its folder in ", known.variable);
  if (library == Library::driver) {
    hint = has_device_files() ? "this host has a GPU but not its driver's library; in a container, run with --gpus all "
                                "and NVIDIA_DRIVER_CAPABILITIES=compute,utility"
                              : "if this host has an NVIDIA GPU, install its driver";
  }
  return {Reason::not_found, library, wanted + " was not found", std::move(hint)};
}

Error link_stub_error(Library library, const Candidate& file, int code) {
  return {
      Reason::toolkit_stub, library, file.path + " is the CUDA toolkit's stub, which is only for linking",
      cat("take ", file.folder(), " out of ", platform::library_path_variable, ", and install ", entry(library).title),
      code};
}

Error no_device_error(const std::string& detail, int code) {
  if (const auto hidden = hidden_devices_error()) {
    return {hidden->reason(), Library::driver, hidden->message(), hidden->hint(), code};
  }
  const std::optional<std::string> visible = platform::untrusted_environment("CUDA_VISIBLE_DEVICES");
  return {Reason::no_device, Library::driver, cat("the driver found no GPU (", detail, ")"),
          visible ? cat("check that CUDA_VISIBLE_DEVICES=\"", *visible, "\" names a GPU that nvidia-smi lists")
                  : "check that nvidia-smi lists a GPU; in a container, run with --gpus all",
          code};
}

Error init_error(const char* call, int code, const std::string& path, platform::LibraryHandle driver) {
  const std::string detail = call_and_code(call, code, driver);
  if (code == 100) return no_device_error(detail, code);
  if (code == 803 || code == 804) return mismatch_error(path, detail, code);
  if (code == status_stub_library) return link_stub_error(Library::driver, {path, path, "", {}, true}, code);
  const std::string message = cat(path, " did not start (", detail, ")");
  for (const InitAdvice& advice : init_advice) {
    if (advice.code == code) return {advice.reason, Library::driver, message, advice.hint, code};
  }
  return {Reason::init_failed, Library::driver, message, "see whether nvidia-smi works, and read the system's log",
          code};
}

Error forked_error(Library library) {
  return {Reason::forked, library, "this process was forked after its parent began to use CUDA",
          "in the parent, ask probe_isolated() instead, or start workers with exec or spawn"};
}

}  // namespace cushim::loader
