// The LD_AUDIT module that `cushim simulate` gives a program. glibc asks it about each library and symbol, so it can
// put the stand-ins in front of an RPATH, and wrap NVRTC and nvJitLink wherever they were loaded from.
// It runs in every child process, in a namespace of its own, and so uses nothing but libc.
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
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

/// The stand-in of that name beside this module, or null. glibc holds its lock, so one buffer is enough.
const char* stand_in(const char* name) {
  static char path[PATH_MAX];
  Dl_info self{};
  if (dladdr(path, &self) == 0) return nullptr;
  const int folder_length = static_cast<int>(file_name(self.dli_fname) - self.dli_fname);
  const int length = std::snprintf(path, sizeof path, "%.*s%s", folder_length, self.dli_fname, name);
  return length < static_cast<int>(sizeof path) && access(path, R_OK) == 0 ? path : nullptr;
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
  // A path is a deliberate choice. But Python packages load their own cudart so, and it cannot work here.
  const bool may_redirect = name == asked || starts_with(name, "libcudart.so");
  if (stage != LA_SER_ORIG || !may_be_nvidias || !may_redirect) return const_cast<char*>(asked);
  const bool is_driver_link = std::strcmp(name, "libcuda.so") == 0;  // a wheel cannot hold a link
  const char* found = stand_in(is_driver_link ? "libcuda.so.1" : name);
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
