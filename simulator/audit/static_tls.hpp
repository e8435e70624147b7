// With an audit module, glibc sizes the static thread-local storage before it has seen a program's libraries. Those
// that need much of it, such as ThreadSanitizer's and jemalloc, then fail with "cannot allocate memory in static TLS".
#pragma once

#include <link.h>

namespace cushim::sim {

/// Starts the program again with more room, if this library needs it. Only before any of the program's code has run.
void make_room_for_tls(const link_map& library);

}  // namespace cushim::sim
