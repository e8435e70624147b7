// What the drop-in asks of the loader, so that it can give one answer for all the libraries that a program links.
#pragma once

#include <optional>

#include "loader/common/catalogue.hpp"

namespace cushim::loader {

/// Why a directly linked program would not have that library. It only locates the file, so call it once the driver has
/// started, whose version and GPUs bear on the choice. A stand-in that only refuses counts as present.
std::optional<Error> why_missing(Library library);

/// Those of Options::optional and of allow_missing().
LibraryMask optional_libraries() noexcept;
void allow_missing(Library library) noexcept;

/// Notes why the drop-in has reported no device though the driver started. An empty `why` clears the note.
void record_dropin_refusal(std::optional<Error> why);
/// That reason, for the two libraries whose functions reported it: the driver and cudart.
std::optional<Error> dropin_refusal(Library library);

}  // namespace cushim::loader
