// Declarations of registers and variables, and initialisers.
#include <cstring>
#include <numeric>

#include "ptx/parse/parser.hpp"

namespace cushim::ptx {

std::size_t Declaration::size() const {
  return std::accumulate(extents.begin(), extents.end(), element_bytes(), std::multiplies());
}

Name Declaration::variable_at(Space space, const Operand& address) const {
  return {.kind = Name::variable, .space = space, .size = size(), .element_bytes = element_bytes(), .address = address};
}

std::optional<u64> convert_constant(const Constant& value, const Type& type) {
  if (!value.float_type && type.is_float()) return std::nullopt;
  if (!value.float_type) return type.kind == Type::predicate ? u64{value.bits != 0} : value.bits;
  const Type* as = type.kind == Type::untyped ? find_type(cat("f", type.bits)) : &type;
  if (!as || (as->name != "f32" && as->name != "f64")) return std::nullopt;
  if (as == value.float_type) return value.bits;
  if (type.kind == Type::untyped) return std::nullopt;
  return sim::encode_float(sim::decode_float(value.bits, value.float_type->format), as->format);
}

/// Returns whether .managed is among them.
bool Parser::parse_attributes() {
  bool managed = false;
  in_.expect("(");
  do {
    const std::string_view attribute = in_.expect(Token::dotted, ".managed or .unified");
    if (attribute != ".managed" && attribute != ".unified") in_.error("unknown attribute " + in_quotes(attribute));
    check_feature(attribute);
    managed |= attribute == ".managed";
    if (attribute == ".unified") in_.skip_past(")");  // its identifier, which only the host would use
  } while (in_.accept(","));
  in_.expect(")");
  return managed;
}

Declaration Parser::parse_declaration() {
  Declaration declaration;
  bool of_pointee = false;  // what follows .ptr describes what the parameter points to
  while (in_.peek().kind == Token::dotted) {
    const std::string_view word = in_.next().spelling.substr(1);
    if (word == "align") {
      const std::size_t alignment = in_.count("an alignment", 1 << 20);
      if (!std::has_single_bit(alignment)) in_.error("an alignment must be a power of two");
      if (!of_pointee) declaration.alignment = alignment;
    } else if (word == "v2" || word == "v4") {
      declaration.width = word == "v2" ? 2 : 4;
    } else if (word == "attribute") {
      declaration.managed = parse_attributes();
    } else if (word == "texref" || word == "samplerref" || word == "surfref") {
      declaration.type = find_type("b64");
      declaration.is_reference = true;
    } else if (find_type(word) && !declaration.type) {
      declaration.type = find_type(word);
    } else if (word == "ptr" || (of_pointee && is_one_of(word, {"global", "shared", "const", "local"}))) {
      of_pointee = true;
    } else {
      in_.error("a declaration cannot have " + in_quotes(cat(".", word)));
    }
  }
  const Type* type = declaration.type;
  if (!type) in_.unexpected("a type");
  if ((type->parts > 1 || type->is_float()) && !type->name.starts_with('f'))
    in_.error(cat("nothing can be declared .", type->name, "; use .b", type->bits));
  if (declaration.element_bytes() > 16 && header_.target.sm < 100) in_.error("a vector may have 128 bits");
  declaration.alignment = std::max({declaration.alignment, declaration.element_bytes(), std::size_t{1}});
  return declaration;
}

void Parser::parse_declarator(Declaration& declaration) {
  declaration.name = in_.expect(Token::name, "a name");
  declaration.extents.clear();
  for (std::size_t elements = 1; in_.accept("["); in_.expect("]")) {
    const std::size_t extent =
        in_.at("]") && declaration.extents.empty() ? 0 : in_.count("an array's size", limits::variable_bytes);
    elements *= std::max<std::size_t>(extent, 1);
    declaration.extents.push_back(extent);
    if (elements * std::max<std::size_t>(declaration.element_bytes(), 1) > limits::variable_bytes ||
        declaration.extents.size() > limits::nesting) {
      in_.error(cat("a variable may take ", limits::variable_bytes, " bytes, in ", limits::nesting, " dimensions"));
    }
  }
}

Name& Parser::declare(std::string_view name, const Name& meaning) {
  auto& names = meaning.count > 0 ? scopes_.back().families : scopes_.back().names;
  const auto [place, is_new] = names.try_emplace(name, meaning);
  if (is_new) return place->second;
  if (name != "_") in_.error(in_quotes(name) + " is declared twice");
  place->second = meaning;  // each "_" is a new one, and may be of another kind
  return place->second;
}

Name& Parser::declare_registers(const Declaration& declaration) {
  Name name{.kind = Name::registers, .type = declaration.type, .width = declaration.width};
  if (name.type->bits == 128) {  // held as a vector of two halves
    name.type = find_type("b64");
    name.width *= 2;
  }
  if (!declaration.extents.empty()) in_.error("a register cannot be an array");
  if (in_.accept("<")) {
    name.count = std::max<std::size_t>(in_.count("a count of registers", 1 << 24), 1);
    in_.expect(">");
  }
  return declare(declaration.name, name);
}

Name& Parser::declare_in_frame(const Declaration& declaration, Space space) {
  std::size_t& top = scopes_.back().frame_top;
  const Operand address{.slot = frame_slot, .offset = round_up(top, declaration.alignment)};
  Name& name = declare(declaration.name, declaration.variable_at(space, address));
  top = name.address.offset + std::max<std::size_t>(name.size, 1);
  if (top > limits::local_bytes) in_.error(cat("a function's local memory may take ", limits::local_bytes, " bytes"));
  function_->frame_bytes = std::max(function_->frame_bytes, top);
  return name;
}

void Parser::declare_symbol(Declaration& declaration, Space space, bool is_extern) {
  // An .extern declaration may come before the definition, or after it.
  const auto found = scopes_.back().names.find(declaration.name);
  Name* name = found == scopes_.back().names.end() ? nullptr : &found->second;
  const bool is_redeclared = name && name->kind == Name::variable && name->space == space;
  if (is_redeclared && is_extern) return;
  if (!is_redeclared || program_.symbols[name->index].defined) {
    const std::size_t index = program_.symbols.size();
    check_module_limit(in_.line(), index + 1, limits::symbols, "variables");
    const Operand address{.bank = Bank::symbols, .slot = static_cast<u32>(2 * index)};
    name = &declare(declaration.name, {.kind = Name::variable, .space = space, .address = address, .index = index});
    program_.symbols.emplace_back();
  }
  Symbol symbol;
  symbol.name = declaration.name;
  symbol.space = space;
  symbol.line = in_.line();
  symbol.defined = !is_extern;
  symbol.managed = declaration.managed;
  symbol.alignment = declaration.alignment;
  if (declaration.is_reference && in_.accept("=")) {
    in_.skip_past("}");  // its settings, which nothing that is simulated reads
  } else if (in_.accept("=")) {
    if (space == Space::shared || is_extern) in_.error("this variable cannot have an initial value");
    parse_initializer(symbol, declaration, 0, 0);
    if (declaration.size() == 0) {  // the initialiser gives the first extent
      declaration.extents[0] = 1;
      const std::size_t row_bytes = std::max<std::size_t>(declaration.size(), 1);
      declaration.extents[0] = round_up(symbol.initial.size(), row_bytes) / row_bytes;
    }
  }
  symbol.size = declaration.size();
  if (symbol.size == 0 && !is_extern) in_.error(in_quotes(declaration.name) + " has no size");
  name->size = symbol.size;
  name->element_bytes = declaration.element_bytes();
  program_.symbols[name->index] = std::move(symbol);
}

void Parser::parse_initializer(Symbol& symbol, const Declaration& declaration, std::size_t depth, std::size_t offset) {
  std::vector<std::size_t> extents = declaration.extents;
  if (declaration.width > 1) extents.push_back(declaration.width);
  if (depth == extents.size()) return parse_initial_value(symbol, *declaration.type, offset);
  std::size_t stride = declaration.type->bytes();
  std::size_t count = 0;
  for (std::size_t inner = depth + 1; inner < extents.size(); ++inner) stride *= extents[inner];
  in_.expect("{");
  if (in_.accept("}")) return;
  do {
    const bool open_ended = depth == 0 && extents[0] == 0;
    if (stride == 0 || (!open_ended && count == extents[depth]) || offset + count * stride > limits::module_bytes)
      in_.error("there are too many initial values");
    parse_initializer(symbol, declaration, depth + 1, offset + count * stride);
    ++count;
  } while (in_.accept(","));
  in_.expect("}");
}

void Parser::parse_initial_value(Symbol& symbol, const Type& type, std::size_t offset) {
  symbol.initial.resize(std::max(symbol.initial.size(), offset + type.bytes()));
  const std::size_t size = std::min(type.bytes(), 8U);
  const auto store = [&](u64 bits) { std::memcpy(&symbol.initial[offset], &bits, size); };
  // 0xFF00(name) is one byte of an address, for a pointer inside an array of bytes.
  std::optional<Constant> constant = in_.at_constant() ? std::optional(in_.constant()) : std::nullopt;
  const bool masked = constant && in_.accept("(");
  if (constant && !masked) {
    const bool is_raw = type.kind == Type::untyped && type.bits == 64;
    const Type& wanted = constant->float_type && type.name == "b32" ? *find_type("f32") : type;
    const std::optional<u64> bits = is_raw ? constant->bits : convert_constant(*constant, wanted);
    if (!bits) in_.error(cat("the initial value is not a .", type.name));
    return store(*bits);
  }
  const unsigned shift = masked ? static_cast<unsigned>(std::countr_zero(constant->bits)) % 64 : 0;
  if (masked && in_.at_constant()) {
    store(in_.constant().bits >> shift);
    return in_.expect(")");
  }
  const bool generic = in_.accept("generic");
  if (generic) in_.expect("(");
  std::size_t member = 0;
  Name* name = find_name(in_.expect(Token::name, "a constant or an address"), member);
  if (generic) in_.expect(")");
  const u64 addend = in_.accept("+") ? in_.constant().bits : 0;
  if (masked) in_.expect(")");
  if (name && name->kind == Name::function) {
    program_.functions[name->index].address_taken = true;
    return store((first_function_address + name->index) >> shift);
  }
  if (!name || name->kind != Name::variable || (name->space != Space::global && name->space != Space::constant)) {
    in_.error("an initial address must be that of a declared function, or .global or .const variable");
  }
  symbol.references.push_back({offset, size, name->index, addend, shift});
}

bool Parser::parse_variables(bool is_extern) {
  constexpr std::pair<std::string_view, Space> spaces[] = {{".reg", Space::generic},     {".local", Space::local},
                                                           {".param", Space::parameter}, {".global", Space::global},
                                                           {".const", Space::constant},  {".shared", Space::shared}};
  for (const auto& [directive, space] : spaces) {
    if (!in_.accept(directive)) continue;
    const bool in_frame = space == Space::local || space == Space::parameter;
    const bool in_registers = space == Space::generic;
    if ((in_frame || in_registers) && !function_) in_.error(cat(directive, " belongs inside a function"));
    Declaration declaration = parse_declaration();
    if (declaration.type->kind == Type::predicate && !in_registers) in_.error("a predicate must be a register");
    do {
      parse_declarator(declaration);
      if (in_registers) declare_registers(declaration);
      if (in_frame) declare_in_frame(declaration, space);
      if (!in_registers && !in_frame) declare_symbol(declaration, space, is_extern);
    } while (in_.accept(","));
    in_.expect(";");
    return true;
  }
  return false;
}

}  // namespace cushim::ptx
