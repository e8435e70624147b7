// The loader's part of cushim.h.
#include "base/c_text.hpp"
#include "cushim/availability.hpp"
#include "cushim/cushim.h"
#include "loader/dropin.hpp"
#include "loader/load.hpp"

namespace {

std::optional<cushim::Error> error_of(int number) {
  const auto library = static_cast<cushim::Library>(number);
  if (auto refusal = cushim::loader::dropin_refusal(library)) return refusal;
  return cushim::loader::usable(library)->error;
}

char* error_text(int library, const std::string& (cushim::Error::*part)() const noexcept) {
  return cushim::text_for_c([=]() -> std::optional<std::string> {
    const std::optional<cushim::Error> error = error_of(library);
    if (!error) return std::nullopt;
    return (*error.*part)();
  });
}

}  // namespace

int cushim_is_available(int library) { return cushim::is_available(static_cast<cushim::Library>(library)) ? 1 : 0; }

int cushim_allow_missing(int library) {
  if (library < 0 || library >= std::ssize(cushim::known_libraries)) return 0;
  cushim::loader::allow_missing(static_cast<cushim::Library>(library));
  return 1;
}

int cushim_device_count() { return cushim::device_count(); }

int cushim_peek_device_count() {
  int count = -1;
  cushim::ignore_exceptions([&] { count = cushim::peek_device_count().value_or(-1); });
  return count;
}

int cushim_has_function(int library, const char* name) {
  return name && cushim::has_function(static_cast<cushim::Library>(library), name) ? 1 : 0;
}

int cushim_best_device(int min_sm, size_t min_memory) {
  int ordinal = -1;
  cushim::ignore_exceptions([&] { ordinal = cushim::best_device({min_sm, min_memory}).value_or(-1); });
  return ordinal;
}

const char* cushim_reason(int library) {
  const char* reason = "out_of_memory";
  cushim::ignore_exceptions([&] {
    const std::optional<cushim::Error> error = error_of(library);
    reason = error ? to_string(error->reason()).data() : nullptr;
  });
  return reason;
}

char* cushim_message(int library) { return error_text(library, &cushim::Error::message); }

char* cushim_hint(int library) { return error_text(library, &cushim::Error::hint); }

void cushim_free(char* text) { std::free(text); }
