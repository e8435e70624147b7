#include "platform/library.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#ifdef __APPLE__
#include <mach-o/dyld.h>
#else
#include <link.h>
#endif

#include <algorithm>
#include <cstring>
#include <memory>

#include "base/text.hpp"
#include "platform/files.hpp"
#include "platform/process.hpp"
#include "platform/system.hpp"

namespace cushim::platform {
namespace {

#ifndef __APPLE__
/// Calls `visit` on each object in the process, the program first, until it returns true.
template <class Visit>
void visit_objects(Visit visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* data) -> int { return (*static_cast<Visit*>(data))(*object); },
      &visit);
}

const ElfW(Phdr) * find_segment(const dl_phdr_info& object, unsigned type) {
  for (const ElfW(Phdr) & segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    if (segment.p_type == type) return &segment;
  }
  return nullptr;
}

bool holds(const dl_phdr_info& object, const void* address) {
  const ElfW(Addr) offset = reinterpret_cast<ElfW(Addr)>(address) - object.dlpi_addr;
  return std::ranges::any_of(std::span(object.dlpi_phdr, object.dlpi_phnum), [&](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
  });
}

/// A string of a mapped object's dynamic section, or null.
const char* dynamic_string(const dl_phdr_info& object, int tag) {
  const ElfW(Phdr)* dynamic = find_segment(object, PT_DYNAMIC);
  if (!dynamic) return nullptr;
  ElfW(Addr) strings = 0;
  const ElfW(Dyn)* wanted = nullptr;
  for (const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(object.dlpi_addr + dynamic->p_vaddr);
       entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) strings = entry->d_un.d_ptr;
    if (entry->d_tag == tag) wanted = entry;
  }
  if (!wanted || strings == 0) return nullptr;
  // glibc relocates this pointer, except in the vDSO. musl never does.
  if (strings < object.dlpi_addr) strings += object.dlpi_addr;
  return reinterpret_cast<const char*>(strings + wanted->d_un.d_val);
}

/// Adds the run path of the program, and of the plug-in that holds cushim.
void add_run_paths(std::vector<SearchFolder>& folders, int tag, const char* via) {
  struct Owner {
    const char* path = nullptr;
    const char* list = nullptr;
  } plugin, program;
  visit_objects([&](const dl_phdr_info& object) {
    const bool is_program = !program.path;
    if (is_program) program = {"", dynamic_string(object, tag)};
    if (!holds(object, reinterpret_cast<const void*>(&add_run_paths))) return false;
    if (!is_program) plugin = {object.dlpi_name, dynamic_string(object, tag)};
    return true;
  });
  for (const Owner& owner : {plugin, program}) {
    if (!owner.list) continue;
    const std::string origin = parent(*owner.path ? absolute(owner.path) : executable_path());
    for (std::string& folder : expand_run_path(owner.list, origin)) folders.push_back({std::move(folder), via});
  }
}
#endif

void add_path_variable(std::vector<SearchFolder>& folders) {
  for (std::string& folder : split(environment(library_path_variable).value_or(""), ":;")) {
    const bool is_working_directory =
        folder[0] == '.' && folder.find_first_not_of("./") == std::string::npos && !contains(folder, "..");
    if (is_working_directory) continue;
    const bool from_origin = folder.starts_with("$ORIGIN") || folder.starts_with("${ORIGIN}");
    const std::string origin = from_origin ? parent(executable_path()) : "";
    for (std::string& path : expand_run_path(from_origin ? folder : absolute(folder), origin)) {
      folders.push_back({std::move(path), library_path_variable});
    }
  }
}

bool is_on_noexec_mount([[maybe_unused]] const std::string& path) {
#ifdef ST_NOEXEC
  struct statvfs mount{};
  return statvfs(path.c_str(), &mount) == 0 && (mount.f_flag & ST_NOEXEC) != 0;
#else
  return false;
#endif
}

}  // namespace

OpenedLibrary open_library(const std::string& path) {
  OpenedLibrary opened;
  opened.handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (opened.handle) return opened;
  const char* error = dlerror();
  opened.error = error ? error : "dlopen failed";
  const auto says = [&opened](std::string_view words) { return contains(opened.error, words); };
  if (is_on_noexec_mount(path)) {
    opened.failure = OpenedLibrary::Failure::noexec;
  } else if (says("annot allocate memory") || says("failed to map segment") || says("Too many open files")) {
    opened.failure = OpenedLibrary::Failure::out_of_memory;
  } else if (says("cannot open shared object") || says("undefined symbol") || says("not found") ||
             says("Error loading shared library") || says("Library not loaded")) {
    opened.failure = OpenedLibrary::Failure::missing_dependency;
  }
  return opened;
}

// Mapped, as the OS's loader maps it: copying it would cost a page fault for every 4 KiB.
std::vector<std::string> cached_library_paths(const std::string& root, const std::vector<std::string>& sonames) {
  const int file = open((root + "/etc/ld.so.cache").c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) {
    note_failure_to_open();
    return {};
  }
  struct stat found{};
  const std::size_t size =
      fstat(file, &found) == 0 && S_ISREG(found.st_mode) ? static_cast<std::size_t>(found.st_size) : 0;
  void* mapping = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (mapping == MAP_FAILED) note_failure_to_open();
  close(file);
  if (mapping == MAP_FAILED) return {};
  const auto unmap = [size](char* start) { munmap(start, size); };
  const std::unique_ptr<char, decltype(unmap)> bytes(static_cast<char*>(mapping), unmap);
  std::vector<std::string> paths;
  for (const std::string& soname : sonames) {
    for (const std::string& path : look_up_in_ld_cache({bytes.get(), size}, soname)) paths.push_back(root + path);
  }
  return paths;
}

void close_library(LibraryHandle library) { dlclose(library); }

void* find_symbol(LibraryHandle library, const char* name) {
  void* symbol = dlsym(library, name);
  if (!symbol) dlerror();  // leaves no stale error for the host program's next check
  return symbol;
}

#ifdef __GLIBC__

std::string load_by_name(const std::string& name) {
  void* library = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  link_map* object = nullptr;
  return library && dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&object)) == 0 ? absolute(object->l_name) : "";
}

bool is_on_startup_path(const std::string& file) {
  const std::string folder = real_path(parent(file));
  // The C library has no run path, so its list is what every library gets.
  const std::unique_ptr<void, int (*)(void*)> libc(dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD), dlclose);
  Dl_serinfo size{};
  if (!libc || dlinfo(libc.get(), RTLD_DI_SERINFOSIZE, &size) != 0) return false;
  std::vector<Dl_serinfo> list(size.dls_size / sizeof size + 1, size);
  if (dlinfo(libc.get(), RTLD_DI_SERINFO, list.data()) != 0) return false;
  for (const Dl_serpath& entry : std::span(list[0].dls_serpath, list[0].dls_cnt)) {
    if (real_path(entry.dls_name) == folder) return true;
  }
  const std::vector<std::string> cached = cached_library_paths("", {file_name(file)});
  return std::find(cached.begin(), cached.end(), file) != cached.end();
}

#else

std::string load_by_name(const std::string&) { return {}; }  // only glibc has LD_AUDIT

bool is_on_startup_path(const std::string&) { return false; }

#endif

#ifdef __APPLE__

bool can_load_libraries() { return true; }

std::string binary_holding(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 && info.dli_fname ? absolute(info.dli_fname) : "";
}

std::optional<std::string> mapped_library(const std::string& name) {
  for (std::uint32_t i = 0; i < _dyld_image_count(); ++i) {
    const char* path = _dyld_get_image_name(i);
    if (path && file_name(path) == name) return path;
  }
  return std::nullopt;
}

std::vector<SearchFolder> user_library_folders() {
  std::vector<SearchFolder> folders;
  add_path_variable(folders);
  return folders;
}

std::vector<SearchFolder> system_library_folders(const std::string&) { return {}; }

#else

bool can_load_libraries() {
  bool has_interpreter = false;
  visit_objects([&](const dl_phdr_info& program) {
    has_interpreter = find_segment(program, PT_INTERP) != nullptr;
    return true;
  });
  return has_interpreter;
}

// For the program itself, dladdr would give argv[0].
std::string binary_holding(const void* address) {
  const char* path = nullptr;
  bool is_program = true;
  visit_objects([&](const dl_phdr_info& object) {
    if (holds(object, address)) {
      path = object.dlpi_name;
      return true;
    }
    is_program = false;
    return false;
  });
  if (!path) return {};
  return is_program ? executable_path() : absolute(path);
}

// dlopen with RTLD_NOLOAD would search the disk for the name, and block on a FIFO that has it.
std::optional<std::string> mapped_library(const std::string& name) {
  char path[4096] = "";  // nothing may throw through the C library's lock
  visit_objects([&](const dl_phdr_info& object) {
    const char* soname = dynamic_string(object, DT_SONAME);
    if (!soname || name != soname) return false;
    std::strncpy(path, object.dlpi_name, sizeof path - 1);
    return true;
  });
  if (*path == '\0') return std::nullopt;
  return absolute(path);
}

std::vector<SearchFolder> user_library_folders() {
  std::vector<SearchFolder> folders;
  add_run_paths(folders, DT_RPATH, "RPATH");
  add_path_variable(folders);
  add_run_paths(folders, DT_RUNPATH, "RUNPATH");
  return folders;
}

std::vector<SearchFolder> system_library_folders(const std::string& root) {
  constexpr const char* triplet = native_cpu == Cpu::arm64   ? "/aarch64-linux-gnu"
                                  : native_cpu == Cpu::ppc64 ? "/powerpc64le-linux-gnu"
                                                             : "/x86_64-linux-gnu";
  std::vector<SearchFolder> folders;
  char target[16];
  const bool merged = readlink((root + "/lib").c_str(), target, sizeof target) > 0;  // /lib is /usr/lib
  for (const char* suffix : {triplet, "64", ""}) {
    folders.push_back({cat(root, "/usr/lib", suffix), "a system folder"});
    if (!merged) folders.push_back({cat(root, "/lib", suffix), "a system folder"});
  }
  return folders;
}

#endif

}  // namespace cushim::platform
