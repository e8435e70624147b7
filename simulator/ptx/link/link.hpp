// Joins PTX modules into one, as nvlink joins their machine code. It takes text and gives text.
#pragma once

#include <span>
#include <string>
#include <variant>

#include "ptx/ptx.hpp"

namespace cushim::ptx {

struct LinkInput {
  std::string name;  ///< for messages
  std::string text;
  bool from_library = false;  ///< it is left out unless it defines something that another input needs
};

/// A name that no input defines stays .extern, and is refused when the result is parsed, if a kernel needs it.
std::variant<std::string, LoadError> link(std::span<const LinkInput> inputs);

}  // namespace cushim::ptx
