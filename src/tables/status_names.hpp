// The functions that describe a status with no library at all. The tables and the simulated GPU share them.
#pragma once

#include <cstddef>

namespace cushim::api {

struct StatusName {
  int status;
  const char* name;
};

/// Null for a status that the header does not name.
template <const auto& names>
const char* find_name(int status) {
  for (const StatusName& known : names) {
    if (known.status == status) return known.name;
  }
  return nullptr;
}

// The generated code takes the address of each, and the slot's type picks the instance.

template <const auto& names, class Status>
const char* error_text(Status status) {
  const char* name = find_name<names>(status);
  return name ? name : "unknown status";
}

template <const auto& names, class Status>
Status error_text_by_pointer(Status status, const char** text) {
  constexpr int success = 0, invalid_value = 1;
  if (text) *text = find_name<names>(status);
  return static_cast<Status>(text && *text ? success : invalid_value);
}

template <class Handle>
const char* no_last_error(Handle) {
  return "the library is unavailable";
}

inline void no_last_error_in_buffer(char* text, std::size_t size) {
  if (text && size > 0) *text = '\0';
}

}  // namespace cushim::api
