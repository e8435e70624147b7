#include "tables/one_answer.hpp"

#include "base/exceptions.hpp"
#include "base/text.hpp"
#include "loader/common/log.hpp"
#include "loader/dropin.hpp"
#include "loader/load.hpp"
#include "loader/simulation.hpp"
#include "platform/binary.hpp"
#include "platform/process.hpp"

namespace cushim::detail {
namespace {

std::optional<Error> first_missing(loader::LibraryMask libraries) {
  for (const Library library : known_libraries) {
    const std::optional<Error> why = loader::has(libraries, library) ? loader::why_missing(library) : std::nullopt;
    if (!why) continue;
    const std::string message = cat("this program links ", loader::entry(library).title, ": ", why->message());
    return Error(why->reason(), library, message, why->hint());
  }
  return std::nullopt;
}

bool is_file_name_of(Library library, const std::string& name) {
  const std::string pattern = lowercase(loader::name_pattern(library));
  return lowercase(name).starts_with(pattern.substr(0, pattern.find('*')));
}

}  // namespace

unsigned optional_libraries() noexcept { return loader::optional_libraries(); }

bool has_libraries(unsigned libraries) noexcept {
  bool has_all = false;
  ignore_exceptions([&] {
    if (!is_available()) return;
    const std::optional<Error> missing = first_missing(libraries & ~loader::optional_libraries());
    const bool is_news = !loader::dropin_refusal(Library::driver);
    loader::record_dropin_refusal(missing);
    if (missing && is_news) {
      loader::trace(cat("the drop-in reports no device, since ", missing->message()));
      loader::note_gpu_denied(*missing);
    }
    has_all = !missing;
  });
  return has_all;
}

void warn_of_direct_links(const void* address, bool including_cudart) noexcept {
  ignore_exceptions([&] {
    const std::string module = platform::binary_holding(address);
    const platform::Binary binary = platform::read_binary(platform::File(module));
    for (const Library library : known_libraries) {
      if (library == Library::cudart && !including_cudart) continue;
      for (const std::string& needed : binary.needed) {
        if (!is_file_name_of(library, needed)) continue;
        loader::complain(cat(module, " links ", needed, " beside cushim's drop-in, so it does not start where that is ",
                             "missing; link only the drop-in"));
      }
    }
  });
}

void use_cudart_major(int major) noexcept { loader::use_cudart_major(major); }

}  // namespace cushim::detail
