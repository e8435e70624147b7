// Text for the callers of cushim.h.
#pragma once

#include <cstdlib>
#include <cstring>
#include <optional>
#include <string>

#include "base/exceptions.hpp"

namespace cushim {

/// A copy of what `make` gives, for cushim_free(). Null if it gives nothing or throws: no exception may reach C.
template <class Make>
char* text_for_c(Make make) noexcept {
  char* copy = nullptr;
  ignore_exceptions([&] {
    const std::optional<std::string> text = make();
    copy = text ? static_cast<char*>(std::malloc(text->size() + 1)) : nullptr;
    if (copy) std::memcpy(copy, text->c_str(), text->size() + 1);
  });
  return copy;
}

}  // namespace cushim
