// Operands as they are written, with their names resolved.
#include <charconv>

#include "ptx/parser.hpp"

namespace cushim::ptx {

Name* Parser::find_name(std::string_view name, std::size_t& member) {
  const std::size_t digits = name.find_last_not_of("0123456789") + 1;
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    member = 0;
    if (const auto found = scope->names.find(name); found != scope->names.end()) return &found->second;
    // A family's own name may end in digits.
    for (std::size_t split = std::max(digits, name.size() - std::min<std::size_t>(name.size(), 8)); split < name.size();
         ++split) {
      const auto family = scope->families.find(name.substr(0, split));
      std::from_chars(name.data() + split, name.data() + name.size(), member);
      if (family != scope->families.end() && member < family->second.count)
        return member *= family->second.width, &family->second;
    }
  }
  return nullptr;
}

Operand Parser::register_operand(Name& name, std::size_t member) {
  const auto [slot, is_new] = name.slots.try_emplace(member, function_->registers);
  if (is_new && ++function_->registers > limits::registers)
    in_.error(text("a function may use ", limits::registers, " registers"));
  return {Bank::registers, slot->second, low_bits(name.type->bits)};
}

Operand Parser::constant_operand(u64 bits) {
  const auto [slot, is_new] = constant_slots_.try_emplace(bits, program_.constants.size());
  if (is_new && program_.constants.size() == limits::constants)
    in_.error(text("a module may have ", limits::constants, " different constants"));
  if (is_new) program_.constants.emplace_back().fill(bits);
  return {Bank::constants, slot->second};
}

Operand Parser::address_of(Name& name) {
  if (name.kind == Name::function) {
    program_.functions[name.index].address_taken = true;
    return constant_operand(first_function_address + name.index);
  }
  if (name.address.bank == Bank::symbols) function_->symbols.insert(name.index);
  return name.address;
}

bool Parser::parse_special(Atom& atom) {
#define CUSHIM_PTX_NAME(name) #name,
  static constexpr std::string_view names[] = {CUSHIM_PTX_SPECIALS(CUSHIM_PTX_NAME)};
  if (!atom.spelling.starts_with('%')) return false;
  const std::string_view word = atom.spelling.substr(1);
  auto index = static_cast<std::uint32_t>(std::find(std::begin(names), std::end(names), word) - std::begin(names));
  const bool left_out = word.find("cluster") != std::string_view::npos || word.starts_with("envreg") ||
                        word.starts_with("pm") || word.starts_with("reserved_smem") || word == "aggr_smem_size" ||
                        word == "current_graph_exec";
  if (left_out) {
    leave_out(atom.spelling, in_.line());
    if (in_.peek().kind == Token::dotted) in_.next();
    index = static_cast<std::uint32_t>(Special::gridid);
  } else if (index < static_cast<std::uint32_t>(Special::laneid)) {
    if (index % 3 != 0) return false;
    const std::string_view axis = in_.expect(Token::dotted, ".x, .y or .z");
    if (axis != ".x" && axis != ".y" && axis != ".z") in_.error("a special register has no " + quoted(axis));
    index += static_cast<std::uint32_t>(axis[1] - 'x');
  } else if (index == std::size(names)) {
    return false;
  } else if (index >= static_cast<std::uint32_t>(Special::clock)) {
    Instruction tick;
    std::tie(tick.run, tick.line) = std::pair(&run_read_clock, in_.line());
    emit(std::move(tick));
  }
  atom.kind = Atom::special;
  atom.operand = {Bank::specials, index};
  return true;
}

/// A vector register that is named whole gives an atom for each element.
void Parser::parse_atoms(std::vector<Atom>& atoms) {
  if (atoms.size() > 1024) in_.error("there are too many operands");
  Atom atom;
  atom.negated = in_.accept("!");
  atom.spelling = in_.peek().spelling;
  if (in_.at_constant()) {
    std::tie(atom.kind, atom.value) = std::pair(Atom::constant, in_.constant());
    return atoms.push_back(atom);
  }
  std::size_t member = 0;
  Name* name = find_name(in_.expect(Token::name, "an operand"), member);
  if (atom.spelling == "_") return atoms.push_back(atom);
  if (!name || name->kind == Name::opaque) {
    if (!parse_special(atom)) atom.kind = Atom::label;
    return atoms.push_back(atom);
  }
  if (name->kind != Name::registers) {
    std::tie(atom.kind, atom.operand, atom.space, atom.size) =
        std::tuple(Atom::address_of, address_of(*name), name->space, name->size);
    return atoms.push_back(atom);
  }
  std::size_t first = 0, end = name->width;
  if (name->width > 1 && in_.peek().kind == Token::dotted) {
    const std::string_view element = in_.next().spelling;
    first = element.size() == 2 ? std::string_view("xyzwrgba").find(element[1]) : std::string_view::npos;
    if (first == std::string_view::npos || first % 4 >= name->width)
      in_.error("the vector has no element " + quoted(element));
    first %= 4;
    end = first + 1;
  }
  for (std::size_t element = first; element < end; ++element) {
    std::tie(atom.kind, atom.type, atom.operand) =
        std::tuple(Atom::in_register, name->type, register_operand(*name, member + element));
    atoms.push_back(atom);
  }
}

Syntax Parser::parse_operand() {
  Syntax syntax;
  if (in_.accept("{")) {
    syntax.shape = Syntax::braces;
    do parse_atoms(syntax.atoms);
    while (in_.accept(","));
    return in_.expect("}"), syntax;
  }
  if (in_.accept("[")) syntax.shape = Syntax::brackets;
  parse_atoms(syntax.atoms);
  Atom& atom = syntax.atoms[0];
  if (syntax.atoms.size() > 1 && syntax.shape == Syntax::single) syntax.shape = Syntax::braces;
  if ((atom.kind == Atom::address_of || atom.kind == Atom::in_register) &&
      (in_.at("+") || (in_.at("-") && syntax.shape != Syntax::brackets))) {
    atom.operand.bias += in_.constant().bits;
  }
  if (syntax.shape == Syntax::brackets) in_.expect("]");
  if (in_.accept("|")) {
    std::vector<Atom> second;
    parse_atoms(second);
    syntax.after_bar = second[0];
  }
  return syntax;
}

}  // namespace cushim::ptx
