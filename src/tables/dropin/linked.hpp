// Which libraries this executable or shared library links through the drop-in.
#pragma once

#include "platform/linkage.hpp"
#include "tables/one_answer.hpp"

namespace cushim::dropin {

/// A bit for each Library. It is complete before the program's own code runs.
inline constinit unsigned linked_libraries = 0;

/// Each library's entry points are an object file with one of these. The linker takes the file only if it is called.
struct Link {
  explicit Link(Library library) noexcept { linked_libraries |= 1U << static_cast<unsigned>(library); }
};

inline unsigned required_libraries() noexcept { return linked_libraries & ~detail::optional_libraries(); }

/// Set where the drop-in for cudart is linked, to what the process's other modules require.
inline constinit decltype(&required_libraries) libraries_of_other_modules = nullptr;

/// Whether the driver has started, and the program's libraries are all there.
inline bool has_linked_libraries() noexcept {
  const unsigned others = libraries_of_other_modules ? libraries_of_other_modules() : 0;
  return detail::has_libraries(linked_libraries | others);
}

/// Says once, on stderr, which of NVIDIA's libraries this module links directly too.
inline void warn_of_direct_links() noexcept {
  static constinit std::atomic<bool> checked = false;
  if (!checked.exchange(true)) detail::warn_of_direct_links(&checked, libraries_of_other_modules != nullptr);
}

/// The drop-in's cuInit.
template <class Status>
Status start_driver(Status (*init)(unsigned), unsigned flags, Status no_device) noexcept {
  warn_of_direct_links();
  const Status status = init(flags);
  return status != Status{} || has_linked_libraries() ? status : no_device;
}

}  // namespace cushim::dropin
