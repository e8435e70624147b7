// What a linker needs to know of a module: where its declarations lie, and what they name.
#pragma once

#include <string_view>
#include <vector>

namespace cushim::ptx {

/// A declaration or directive outside any function. Its views are into the module's text.
struct Item {
  enum class Kind { function, kernel, variable, shared_variable, other };
  /// In rising order of a definition's strength.
  enum class Linkage { internal, external, weak, common, visible };

  Kind kind = Kind::other;
  Linkage linkage = Linkage::internal;
  bool is_definition = false;
  std::vector<std::string_view> names;
  std::string_view text;
  std::string_view declarator;  ///< the text without its linkage, its body or initial value, and its ';'
};

struct Outline {
  std::string_view version;
  std::string_view target;
  std::vector<Item> items;  ///< without the debugging sections, but for .debug_str
};

/// Throws a LoadError. It checks little: the parser does that, once the modules are linked.
Outline outline_module(std::string_view text);

}  // namespace cushim::ptx
