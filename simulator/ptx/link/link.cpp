#include "ptx/link/link.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/text.hpp"
#include "ptx/link/outline.hpp"
#include "ptx/parse/lexer.hpp"

namespace cushim::ptx {
namespace {

using NameSet = std::unordered_set<std::string_view>;

struct LinkUnit {
  const LinkInput* input = nullptr;
  Outline outline;
  NameSet public_names;
  std::unordered_map<std::string_view, std::string> new_names;
  std::map<std::string_view, std::size_t> new_file_numbers;

  bool is_public(const Item& item) const { return !item.names.empty() && public_names.contains(item.names[0]); }
};

struct Definition {
  const LinkUnit* unit;
  const Item* item;
};

LinkUnit read_unit(const LinkInput& input) {
  LinkUnit unit;
  unit.input = &input;
  try {
    unit.outline = outline_module(input.text);
  } catch (LoadError& error) {
    error.message = cat("in ", in_quotes(input.name), ": ", error.message);
    throw;
  }
  for (const Item& item : unit.outline.items) {
    // Each unit keeps its own name for dynamic shared memory, and with it its own alignment.
    const bool is_dynamic_shared = item.kind == Item::Kind::shared_variable && item.declarator.ends_with("[]");
    if (item.linkage != Item::Linkage::internal && !is_dynamic_shared)
      unit.public_names.insert(item.names.begin(), item.names.end());
  }
  return unit;
}

/// Orders versions such as "8.10", and targets such as "sm_90a", by their numbers and then their suffix.
bool is_older(std::string_view a, std::string_view b) {
  const auto key = [](std::string_view word) {
    word.remove_prefix(word.find('_') + 1);
    return std::pair(std::min(word.find_first_not_of("0123456789"), word.size()), word);
  };
  return key(a) < key(b);
}

class Linker {
 public:
  explicit Linker(std::span<const LinkInput> inputs) {
    for (const LinkInput& input : inputs) units_.push_back(read_unit(input));
  }

  std::string link() {
    choose_units();
    rename_private_names();
    write_header();
    for (LinkUnit* unit : chosen_) {
      for (const Item& item : unit->outline.items) write_item(*unit, item);
    }
    return std::move(out_);
  }

 private:
  void define(std::string_view name, const Definition& definition) {
    const auto [known, is_new] = definitions_.try_emplace(name, definition);
    if (is_new) return;
    const Item::Linkage earlier = known->second.item->linkage;
    if (earlier == Item::Linkage::visible && definition.item->linkage == Item::Linkage::visible) {
      refuse(0, cat("multiple definition of ", in_quotes(name), " in ", in_quotes(definition.unit->input->name),
                    ", first defined in ", in_quotes(known->second.unit->input->name)));
    }
    if (definition.item->linkage > earlier) known->second = definition;
  }

  void choose(LinkUnit& unit) {
    chosen_.push_back(&unit);
    for (const Item& item : unit.outline.items) {
      if (!item.is_definition || !unit.is_public(item)) continue;
      for (const std::string_view name : item.names) define(name, {&unit, &item});
    }
  }

  void choose_units() {
    std::unordered_map<std::string_view, LinkUnit*> in_libraries;
    for (LinkUnit& unit : units_) {
      if (!unit.input->from_library) {
        choose(unit);
        continue;
      }
      for (const Item& item : unit.outline.items) {
        if (item.is_definition && unit.is_public(item)) in_libraries.try_emplace(item.names[0], &unit);
      }
    }
    if (chosen_.empty()) refuse(0, "there is nothing to link");
    for (std::size_t next = 0; next < chosen_.size(); ++next) {
      for (const Item& item : chosen_[next]->outline.items) {
        if (!chosen_[next]->is_public(item) || definitions_.contains(item.names[0])) continue;
        if (const auto member = in_libraries.find(item.names[0]); member != in_libraries.end()) choose(*member->second);
      }
    }
  }

  /// The first unit to use a name keeps it, since a program may ask for a static variable or kernel by name.
  void rename_private_names() {
    std::set<std::string> taken;
    for (const LinkUnit* unit : chosen_) {
      for (const std::string_view name : unit->public_names) taken.emplace(name);
    }
    std::size_t renamed = 0;
    for (LinkUnit* unit : chosen_) {
      NameSet seen = unit->public_names;
      for (const Item& item : unit->outline.items) {
        for (const std::string_view name : item.names) {
          if (!seen.insert(name).second) continue;
          std::string free_name(name);
          while (!taken.insert(free_name).second) free_name = cat(name, "$", ++renamed);
          if (free_name != name) unit->new_names.emplace(name, std::move(free_name));
        }
      }
    }
  }

  void write_header() {
    std::string_view version = chosen_[0]->outline.version;
    std::string_view target = chosen_[0]->outline.target;
    for (const LinkUnit* unit : chosen_) {
      if (is_older(version, unit->outline.version)) version = unit->outline.version;
      if (is_older(target, unit->outline.target)) target = unit->outline.target;
    }
    out_ = cat(".version ", version, "\n.target ", target, "\n.address_size 64\n");
  }

  /// Copies text, with the unit's new names and its new numbers for source files.
  void write(LinkUnit& unit, std::string_view source) {
    const char* copied = source.data();
    const auto replace = [&](std::string_view old_text, std::string_view new_text) {
      out_.append(copied, static_cast<std::size_t>(old_text.data() - copied));
      out_ += new_text;
      copied = old_text.data() + old_text.size();
    };
    std::string_view previous;
    for (Lexer in(source); in.peek().kind != Token::end;) {
      const Token token = in.next();
      const std::string_view word = token.spelling;
      if (token.kind == Token::number && (previous == ".loc" || previous == ".file" || previous == "inlined_at")) {
        const auto [number, is_new] = unit.new_file_numbers.try_emplace(word, source_files_ + 1);
        if (is_new) ++source_files_;
        replace(word, cat(number->second));
      } else if (token.kind == Token::name && !unit.new_names.empty()) {
        // A function may share its name with an instruction, such as min.
        const bool is_opcode =
            in.peek().kind == Token::dotted && in.peek().spelling.data() == word.data() + word.size();
        const auto renamed = unit.new_names.find(word);
        if (renamed != unit.new_names.end() && !is_opcode) replace(word, renamed->second);
      }
      previous = word;
    }
    out_.append(copied, source.data() + source.size());
  }

  bool is_chosen_definition(const Item& item) const {
    return std::ranges::any_of(item.names, [&](std::string_view name) {
      const auto definition = definitions_.find(name);
      return definition != definitions_.end() && definition->second.item == &item;
    });
  }

  /// A definition that lost becomes a declaration, since a name must be declared before it is used.
  void write_item(LinkUnit& unit, const Item& item) {
    const bool is_public = unit.is_public(item);
    const bool is_first = is_public && declared_.insert(item.names[0]).second;
    // Each declaration of a function is kept, for the parser to compare them.
    const bool is_wanted = is_first || item.kind == Item::Kind::function;
    if (!is_public || is_chosen_definition(item) || (is_wanted && !item.is_definition)) {
      write(unit, item.text);
      out_ += "\n";
    } else if (is_wanted) {
      out_ += ".extern ";
      write(unit, item.declarator);
      out_ += ";\n";
    }
  }

  std::vector<LinkUnit> units_;
  std::vector<LinkUnit*> chosen_;
  std::unordered_map<std::string_view, Definition> definitions_;
  NameSet declared_;
  std::size_t source_files_ = 0;
  std::string out_;
};

}  // namespace

std::variant<std::string, LoadError> link(std::span<const LinkInput> inputs) {
  try {
    return Linker(inputs).link();
  } catch (LoadError& error) {
    return std::move(error);
  }
}

}  // namespace cushim::ptx
