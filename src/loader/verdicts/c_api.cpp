#include <cstdlib>
#include <cstring>

#include "base/exceptions.hpp"
#include "cushim/cushim.h"
#include "cushim/report.hpp"

namespace {

/// A copy of what `make` gives, for cushim_free(). No exception may reach a C caller.
template <class Make>
char* text_for_c(Make make) noexcept {
  char* copy = nullptr;
  cushim::ignore_exceptions([&] {
    const std::optional<std::string> text = make();
    copy = text ? static_cast<char*>(std::malloc(text->size() + 1)) : nullptr;
    if (copy) std::memcpy(copy, text->c_str(), text->size() + 1);
  });
  return copy;
}

char* error_text(int library, const std::string& (cushim::Error::*part)() const noexcept) {
  return text_for_c([=]() -> std::optional<std::string> {
    const auto found = cushim::availability(static_cast<cushim::Library>(library));
    if (found) return std::nullopt;
    return (found.error().*part)();
  });
}

}  // namespace

int cushim_is_available(int library) { return cushim::is_available(static_cast<cushim::Library>(library)) ? 1 : 0; }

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
    const auto found = cushim::availability(static_cast<cushim::Library>(library));
    reason = found ? nullptr : to_string(found.error().reason()).data();
  });
  return reason;
}

char* cushim_message(int library) { return error_text(library, &cushim::Error::message); }

char* cushim_hint(int library) { return error_text(library, &cushim::Error::hint); }

char* cushim_report_json() {
  return text_for_c([] { return cushim::report().to_json(); });
}

char* cushim_probe_json(int deadline_milliseconds) {
  return text_for_c([=] { return cushim::probe_isolated(std::chrono::milliseconds(deadline_milliseconds)).to_json(); });
}

void cushim_free(char* text) { std::free(text); }
