#include "audit/static_tls.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace cushim::sim {
namespace {

constexpr char tunable[] = "glibc.rtld.optional_static_tls=";
constexpr std::size_t default_room = 512;

char** program_arguments = nullptr;

/// glibc passes main's arguments to each constructor.
[[gnu::constructor]] void remember_arguments(int, char** arguments) { program_arguments = arguments; }

bool uses_static_tls(const link_map& library) {
  for (const ElfW(Dyn)* entry = library.l_ld; entry && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_FLAGS) return (entry->d_un.d_val & DF_STATIC_TLS) != 0;
  }
  return false;
}

std::size_t tls_size(const link_map& library) {
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(library.l_addr);
  const auto* segments = reinterpret_cast<const ElfW(Phdr)*>(library.l_addr + header->e_phoff);
  for (int i = 0; i < header->e_phnum; ++i) {
    if (segments[i].p_type == PT_TLS) return segments[i].p_memsz + segments[i].p_align;
  }
  return 0;
}

/// The last setting counts.
std::size_t room_in(const char* tunables) {
  std::size_t room = default_room;
  for (const char* at = std::strstr(tunables, tunable); at; at = std::strstr(at + 1, tunable))
    room = std::strtoull(at + std::strlen(tunable), nullptr, 0);
  return room;
}

}  // namespace

void make_room_for_tls(const link_map& library) {
  static std::size_t needed = 0;
  const bool is_the_program = library.l_name[0] == '\0';
  if (is_the_program || library.l_addr == 0 || !uses_static_tls(library)) return;
  needed += tls_size(library);

  const char* set = std::getenv("GLIBC_TUNABLES");
  const char* tunables = set ? set : "";
  if (needed <= room_in(tunables)) return;
  char* raised = nullptr;
  if (asprintf(&raised, "%s%s%s%zu", tunables, set ? ":" : "", tunable, needed + default_room) < 0) return;
  const char* program = realpath("/proc/self/exe", nullptr);
  if (program && setenv("GLIBC_TUNABLES", raised, 1) == 0) execv(program, program_arguments);
}

}  // namespace cushim::sim
