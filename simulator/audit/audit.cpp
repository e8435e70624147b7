// The LD_AUDIT module that `cushim simulate` gives a program. glibc asks it about each library and symbol, so it can
// put the stand-ins in front of an RPATH or a full path, and wrap NVRTC and nvJitLink wherever they were loaded from.
// It runs in every child process, in a namespace of its own, and so uses nothing but libc.
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "audit/keep_ptx.hpp"
#include "audit/static_tls.hpp"
#include "audit/valgrind.hpp"

namespace {

const char* file_name(const char* path) {
  const char* slash = std::strrchr(path, '/');
  return slash ? slash + 1 : path;
}

bool starts_with(const char* text, const char* start) { return std::strncmp(text, start, std::strlen(start)) == 0; }

/// The file beside this module, or null. glibc holds its lock, so one buffer is enough.
const char* stand_in_of_major(const char* stem, int stem_length, long major) {
  static char path[PATH_MAX];
  Dl_info self{};
  if (dladdr(path, &self) == 0) return nullptr;
  const int folder_length = static_cast<int>(file_name(self.dli_fname) - self.dli_fname);
  const int length =
      std::snprintf(path, sizeof path, "%.*s%.*s.so.%ld", folder_length, self.dli_fname, stem_length, stem, major);
  return length < static_cast<int>(sizeof path) && access(path, R_OK) == 0 ? path : nullptr;
}

/// What takes the place of libcublas.so.13, libcublas.so.13.1.0.3 or libcublas.so. Null if nothing does.
const char* stand_in(const char* name) {
  const char* suffix = std::strstr(name, ".so");
  if (!suffix) return nullptr;
  const int stem_length = static_cast<int>(suffix - name);
  // The driver's files are named by its release, such as libcuda.so.580.65.06.
  const bool comes_with_driver = starts_with(name, "libcuda.so") || starts_with(name, "libnvidia-ml.so");
  if (comes_with_driver) return stand_in_of_major(name, stem_length, 1);
  if (starts_with(suffix, ".so.")) return stand_in_of_major(name, stem_length, std::strtol(suffix + 4, nullptr, 10));
  constexpr long newest_foreseeable_major = 20;
  for (long major = newest_foreseeable_major; major > 0; --major) {
    if (const char* found = stand_in_of_major(name, stem_length, major)) return found;
  }
  return nullptr;
}

bool program_has_started = false;

}  // namespace

extern "C" {

[[gnu::visibility("default")]] unsigned la_version(unsigned version) {
  return version < LAV_CURRENT ? version : LAV_CURRENT;
}

[[gnu::visibility("default")]] void la_preinit(uintptr_t*) {
  program_has_started = true;
  cushim::sim::stay_out_of_valgrind();
}

[[gnu::visibility("default")]] char* la_objsearch(const char* asked, uintptr_t*, unsigned stage) {
  const char* name = file_name(asked);
  const bool may_be_nvidias = starts_with(name, "libcu") || starts_with(name, "libn");
  // One that is opened by its path is replaced too, since the real one cannot start on the simulated driver.
  const char* found = stage == LA_SER_ORIG && may_be_nvidias ? stand_in(name) : nullptr;
  return const_cast<char*>(found ? found : asked);
}

[[gnu::visibility("default")]] unsigned la_objopen(link_map* library, Lmid_t, uintptr_t*) {
  if (!program_has_started) cushim::sim::make_room_for_tls(*library);
  const char* name = file_name(library->l_name);
  const bool is_compiler = starts_with(name, "libnvrtc") || starts_with(name, "libnvJitLink");
  return is_compiler ? LA_FLG_BINDTO : LA_FLG_BINDFROM;
}

[[gnu::visibility("default")]] uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned, uintptr_t*, uintptr_t*, unsigned*,
                                                      const char* name) {
  // nvJitLink also exports each function under a name for each version, such as __nvJitLinkCreate_12_4.
  const bool takes_options = std::strcmp(name, "nvrtcCompileProgram") == 0 ||
                             std::strcmp(name, "nvJitLinkCreate") == 0 || starts_with(name, "__nvJitLinkCreate_");
  return takes_options && symbol->st_value != 0 ? cushim::sim::keeping_ptx(symbol->st_value) : symbol->st_value;
}

}  // extern "C"
