#include "ptx/link/outline.hpp"

#include "ptx/parse/lexer.hpp"

namespace cushim::ptx {
namespace {

class Outliner {
 public:
  explicit Outliner(std::string_view text) : in_(text) {}

  Outline read() {
    Outline outline;
    outline.version = in_.version();
    in_.expect(".target");
    outline.target = in_.expect(Token::name, "a target such as sm_80");
    while (in_.accept(",")) take();
    if (in_.accept(".address_size")) take();
    while (in_.peek().kind != Token::end) {
      if (in_.at(".section")) {
        read_section(outline);
      } else if (!in_.accept(";")) {
        outline.items.push_back(read_item());
      }
    }
    return outline;
  }

 private:
  std::string_view take() { return in_.next().spelling; }
  const char* position() const { return in_.peek().spelling.data(); }

  /// Takes one token, or if that is `opening`, all up to the `closing` that matches it.
  void skip_group(std::string_view opening, std::string_view closing) {
    std::ptrdiff_t depth = 0;
    do {
      const std::string_view spelling = take();
      if (spelling == opening) ++depth;
      if (spelling == closing) --depth;
    } while (depth > 0);
  }

  Item::Linkage read_linkage() {
    if (in_.accept(".extern")) return Item::Linkage::external;
    if (in_.accept(".weak")) return Item::Linkage::weak;
    if (in_.accept(".common")) return Item::Linkage::common;
    return in_.accept(".visible") ? Item::Linkage::visible : Item::Linkage::internal;
  }

  /// Passes what comes before a name: types, alignment, attributes and a function's results.
  std::string_view read_name() {
    while (in_.peek().kind != Token::name) skip_group("(", ")");
    return take();
  }

  /// A declaration need not end with ';'.
  bool at_next_item() const {
    return in_.peek().kind == Token::end ||
           is_one_of(in_.peek().spelling, {".extern", ".visible", ".weak", ".common", ".entry", ".func", ".global",
                                           ".const", ".shared", ".file", ".section", ".alias"});
  }

  void read_function(Item& item, const char* start) {
    item.names.push_back(read_name());
    if (in_.at("(")) skip_group("(", ")");
    item.declarator = in_.taken_since(start);
    while (!in_.at("{") && !in_.at(";") && !at_next_item()) {
      if (take() == ".pragma") in_.skip_past(";");
    }
    item.is_definition = in_.at("{");
    if (item.is_definition) skip_group("{", "}");
    in_.accept(";");
  }

  void read_variables(Item& item, const char* start) {
    do {
      item.names.push_back(read_name());
      while (in_.at("[")) skip_group("[", "]");
      if (item.declarator.empty()) item.declarator = in_.taken_since(start);
      while (!in_.at(",") && !in_.at(";")) skip_group("{", "}");
    } while (take() == ",");
    item.is_definition = item.linkage != Item::Linkage::external;
  }

  /// Only .debug_str is kept, where .loc finds the names of inlined functions. Its labels are private names.
  void read_section(Outline& outline) {
    const char* start = position();
    take();
    const bool is_kept = in_.at(".debug_str");
    Item item;
    while (!in_.at("}")) {
      const bool is_label = in_.peek().kind == Token::name;
      const std::string_view word = take();
      if (is_kept && is_label) item.names.push_back(word);
    }
    take();
    item.text = in_.taken_since(start);
    if (is_kept) outline.items.push_back(std::move(item));
  }

  Item read_item() {
    Item item;
    const char* start = position();
    item.linkage = read_linkage();
    const char* declarator_start = position();
    const std::string_view directive = take();
    if (directive == ".entry" || directive == ".func") {
      item.kind = directive == ".entry" ? Item::Kind::kernel : Item::Kind::function;
      read_function(item, declarator_start);
    } else if (directive == ".file") {
      while (in_.peek().kind == Token::number || in_.peek().kind == Token::string || in_.at(",")) take();
    } else if (directive == ".pragma" || directive == ".alias") {
      in_.skip_past(";");
    } else if (directive == ".global" || directive == ".const" || directive == ".shared") {
      item.kind = directive == ".shared" ? Item::Kind::shared_variable : Item::Kind::variable;
      read_variables(item, declarator_start);
    } else {
      in_.error("expected a function or a variable, but found " + in_quotes(directive));
    }
    item.text = in_.taken_since(start);
    return item;
  }

  Lexer in_;
};

}  // namespace

Outline outline_module(std::string_view text) { return Outliner(text).read(); }

}  // namespace cushim::ptx
