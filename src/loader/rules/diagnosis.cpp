#include "loader/rules/diagnosis.hpp"

#include "base/text.hpp"
#include "loader/catalogue.hpp"
#include "loader/checks/loading.hpp"
#include "loader/rules/host_facts.hpp"
#include "loader/search/search.hpp"
#include "loader/settings.hpp"
#include "loader/versions.hpp"

namespace cushim::loader {
namespace {

constexpr int status_out_of_memory = 2, status_not_initialized = 3, status_device_unavailable = 46;
constexpr int status_driver_mismatch = 803, status_compat_refused = 804;

/// Such as "cuInit: 803, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH". A broken driver may not know its own codes.
std::string call_and_code(const char* call, int code, platform::LibraryHandle driver) {
  const auto get_name = function_in<int(int, const char**)>(driver, "cuGetErrorName");
  const char* name = nullptr;
  return get_name && get_name(code, &name) == 0 && name ? cat(call, ": ", code, ", ", name) : cat(call, ": ", code);
}

/// How to keep a file from being found again.
std::string way_to_avoid(const std::string& path, const std::string& via) {
  const std::string folder = platform::parent(path);
  if (is_system_folder(folder)) return "remove " + platform::real_path(path);
  if (via == via_ld_cache) return cat("take ", folder, " out of ld.so.conf, and run ldconfig");
  const bool by_setting = via.starts_with("CUSHIM_") || via.starts_with("Options::") || via.ends_with("PATH");
  return cat("take ", folder, " out of ", by_setting ? via : "the library path");
}

/// A `compat` driver is meant to be newer than the module.
bool differs_from_module(const std::string& path) {
  const std::string release = release_in_name(platform::real_path(path)), module = kernel_module_release();
  if (release.empty() || module.empty() || release == module) return false;
  return !is_compat_driver(path) || last_version_in(release) < last_version_in(module);
}

}  // namespace

bool is_compat_driver(const std::string& path) {
  const auto is_in_compat = [](const std::string& file) {
    return contains(file, "/compat/") || platform::file_name(platform::parent(file)).starts_with("compat") ||
           platform::parent(file).ends_with("-compat");
  };
  return is_in_compat(path) || is_in_compat(platform::real_path(path));
}

std::optional<Error> hidden_devices_error() {
  const facts::Fact visible = facts::visible_devices();
  if (visible != "" && visible != "-1") return std::nullopt;
  const facts::Fact job = facts::slurm_job_without_gpu();
  return Error(Reason::devices_hidden, Library::driver, cat("CUDA_VISIBLE_DEVICES=\"", *visible, "\" hides every GPU"),
               job ? cat("Slurm job ", *job, " was given no GPU: ask for one with --gres=gpu:1")
                   : "unset CUDA_VISIBLE_DEVICES, or list the GPUs to use");
}

Error not_found_error(Library library, const std::vector<std::string>& sonames, const std::string& simulated_folder,
                      bool bare_host) {
  const Entry& known = entry(library);
  std::string wanted;
  for (const std::string& name : sonames) append_item(wanted, " or ", name);
  if (!simulated_folder.empty()) {
    return {Reason::not_found, library, cat(simulated_folder, " has no simulated ", wanted),
            cat("build the simulated GPU with -D", known.build_option, "=enabled")};
  }
  if (const auto& place = settings()[library].path) {
    return {Reason::not_found, library,
            cat(place->via, " is ", place->path,
                platform::exists(place->path) ? ", which has no " + wanted : ", which does not exist"),
            cat("correct ", place->via, ", or unset it to search the usual places")};
  }
  const Moment for_driver = bare_host ? Moment::driver_search_without_gpu : Moment::driver_search;
  std::string hint = hint_for(known.comes_with_driver ? for_driver : Moment::library_search);
  if (!known.comes_with_driver) {
    append_item(hint, "; ", cat("install ", known.title, ", or name its folder in ", known.variable));
  }
  return {Reason::not_found, library, wanted + " was not found", std::move(hint)};
}

Error link_stub_error(Library library, const Candidate& file, int code) {
  return {Reason::toolkit_stub, library, file.path + " is the CUDA toolkit's stub, which is only for linking",
          cat(way_to_avoid(file.path, file.via), ", and install ", entry(library).title), code};
}

Error starved_error(Library library, const std::string& message) {
  std::string hint = hint_for(Moment::allocation, status_out_of_memory);
  append_item(hint, "; ", "free some memory or close some files (see `ulimit -n`), and ask again");
  return {Reason::out_of_memory, library, message, std::move(hint)};
}

Error mismatch_error(Library library, const std::string& path, const std::string& via, const std::string& detail,
                     int code) {
  const std::string real_path = platform::real_path(path);
  const std::string release = release_in_name(real_path), module = kernel_module_release();
  std::string message = real_path;
  if (!release.empty()) message += cat(" is version ", release, module.empty() ? ", and" : ", but");
  if (release.empty() || module.empty()) message += " does not suit";
  message += " the kernel module";
  if (!module.empty()) message += cat(release.empty() ? ", which" : "", " is ", module);
  const bool is_stray = is_compat_driver(path) || code == status_compat_refused;
  return {Reason::version_mismatch, library, cat(message, " (", detail, ")"),
          is_stray
              ? way_to_avoid(path, via) + ", or reboot if the driver was just upgraded"
              : "reboot if the driver was just upgraded; otherwise install the library and the module in one version",
          code};
}

Error no_device_error(const std::string& detail, int code) {
  if (const auto hidden = hidden_devices_error()) {
    return {hidden->reason(), Library::driver, hidden->message(), hidden->hint(), code};
  }
  return {Reason::no_device, Library::driver, cat("the driver found no GPU (", detail, ")"),
          hint_for(Moment::driver_start, status_no_device), code};
}

Error init_error(const char* call, int code, const LoadedDriver& driver) {
  const std::string detail = call_and_code(call, code, driver.handle);
  const std::string message = cat(driver.path, " did not start (", detail, ")");
  if (code == status_stub_library) {
    return link_stub_error(Library::driver, {driver.path, driver.path, driver.via, {}, true}, code);
  }
  if (code == status_not_initialized && driver.inherited) {
    return {Reason::forked, Library::driver, message,
            "the driver was started before this process was forked; fork first, or use exec or spawn", code};
  }
  if (code == status_no_device && hidden_devices_error()) return no_device_error(detail, code);
  if (code == status_driver_mismatch || code == status_compat_refused || differs_from_module(driver.path)) {
    return mismatch_error(Library::driver, driver.path, driver.via, detail, code);
  }
  if (code == status_no_device) return no_device_error(detail, code);
  const std::string hint = hint_for(Moment::driver_start, code);
  return {code == status_device_unavailable ? Reason::device_busy : Reason::init_failed, Library::driver, message,
          hint.empty() ? "see whether nvidia-smi works, and read the system's log" : hint, code};
}

Error forked_error(Library library) {
  return {Reason::forked, library, "this process was forked after its parent began to use CUDA",
          "in the parent, ask peek_device_count() or probe_isolated() instead, or start workers with exec or spawn"};
}

}  // namespace cushim::loader
