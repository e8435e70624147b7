// Checks operands against a form's rules, and turns them into what the instruction reads and writes.
#include "ptx/parser.hpp"

namespace cushim::ptx {
namespace {

bool rule_has(std::string_view rule, char mark) { return rule.find(mark) != std::string_view::npos; }

/// The ISA's rules in "Type Information for Instructions and Operands".
bool register_fits(const Type& declared, const Type& wanted, bool may_be_wider) {
  if (declared.kind == Type::predicate || wanted.kind == Type::predicate) return declared.kind == wanted.kind;
  const bool untyped = declared.kind == Type::untyped || wanted.kind == Type::untyped;
  if (!untyped && !(declared.is_integer() && wanted.is_integer())) return &declared == &wanted;
  return declared.bits == wanted.bits || (may_be_wider && declared.bits > wanted.bits);
}

const Type& type_in_rule(std::string_view core, const Spelling& spelling) {
  if (core == "W") return *find_type(text(spelling.types[0]->name[0], 2 * spelling.types[0]->bits));
  if (core == "#") return *find_type("u32");
  if (core.size() > 1) return *find_type(core);
  return *spelling.types[core == "U" ? 1 : core == "V" ? 2 : 0];
}

std::string undeclared(const Atom& atom) {
  return text("is the undeclared ", atom.spelling.starts_with('%') ? "register " : "name ", quoted(atom.spelling));
}

}  // namespace

std::string Parser::bind_value(const Atom& atom, const Type& type, std::string_view rule, Instruction& instruction) {
  const bool written = rule_has(rule, '='), is_mov = rule_has(rule, 'M');
  Operand operand = atom.operand;
  if (atom.kind == Atom::label) return undeclared(atom);
  if (written ? (atom.kind != Atom::in_register && atom.kind != Atom::sink) || operand.bias != 0
              : atom.kind == Atom::sink)
    return "must be a register";
  if (atom.negated && (written || type.kind != Type::predicate)) return "cannot be negated";
  if (rule_has(rule, '#') && atom.kind != Atom::constant) return "must be a constant";
  if (atom.kind == Atom::in_register && !register_fits(*atom.type, type, rule_has(rule, '~'))) {
    return text("is ", quoted(atom.spelling), ", a .", atom.type->name, ", where a .", type.name, " is needed");
  }
  if (atom.kind == Atom::special && (type.is_float() || !(is_mov || instruction.name.starts_with("cvt."))))
    return "is a special register, which only an integer mov or cvt reads";
  if (atom.kind == Atom::address_of && (!is_mov || type.is_float() || type.bits < 16))
    return "is a variable; take its address with mov, or load from it";
  if (atom.kind == Atom::constant) {
    const std::optional<u64> bits = convert_constant(atom.value, type);
    if (!bits) return text("is a constant that is not a .", type.name);
    operand = constant_operand(*bits);
  }
  if (atom.kind != Atom::address_of) {
    const u64 sign = type.is_signed() && type.parts == 1 ? u64{1} << (type.bits - 1) : 0;
    operand.mask = low_bits(type.bits);
    operand.flip = atom.negated ? 1 : sign;
    operand.bias -= sign;
  }
  instruction.operands.push_back(operand);
  return {};
}

std::string Parser::bind_address(const Syntax& given, Instruction& instruction) {
  const Atom& base = given.atoms[0];
  if (given.shape != Syntax::brackets || given.atoms.size() > 1) return "must be an address in brackets";
  if (base.kind == Atom::label) return undeclared(base);
  Operand operand = base.kind == Atom::constant ? constant_operand(base.value.bits) : base.operand;
  const bool copies = instruction.name.starts_with("cp.");
  const Space space = !copies ? instruction.space : instruction.operands.empty() ? Space::shared : Space::global;
  if (base.kind == Atom::address_of) {
    if (base.space == Space::generic || (space != base.space && space != Space::generic))
      return quoted(base.spelling) + " is in another state space";
    if (space == Space::generic) operand.bias += window_of(operand.bank == Bank::registers ? Space::local : base.space);
  } else if (base.kind == Atom::in_register) {
    const unsigned least_bits = space == Space::generic || space == Space::global ? 64 : 16;
    if (base.type->is_float() || base.type->bits < least_bits)
      return text("is ", quoted(base.spelling), ", a .", base.type->name, ", which cannot hold this address");
  } else if (base.kind != Atom::constant) {
    return "is no address";
  }
  instruction.operands.push_back(operand);
  return {};
}

std::string Parser::bind_labels(std::string_view name, Instruction& instruction) {
  std::vector<std::string_view> labels{name};
  if (instruction.name.starts_with("brx")) {
    const auto scope = std::find_if(scopes_.rbegin(), scopes_.rend(),
                                    [name](const Scope& open) { return open.label_lists.contains(name); });
    if (scope == scopes_.rend()) return "is no list of .branchtargets";
    labels = scope->label_lists[name];
    if (labels.size() > limits::symbols) return text("lists more than ", limits::symbols, " labels");
  }
  for (const std::string_view label : labels) {
    scopes_.back().label_uses.push_back({label, instruction.line, program_.code.size(), instruction.targets.size()});
    instruction.targets.push_back(0);
  }
  return {};
}

std::string Parser::bind_operand(std::string_view rule, const Spelling& spelling, const Syntax& given,
                                 Instruction& instruction) {
  std::string_view core = rule.substr(rule.find_first_not_of("=~!"));
  core = core.substr(0, core.find_first_of("*|?"));
  if (given.after_bar && !rule_has(rule, '|')) return "cannot be followed by '|'";
  if (core == "A") return bind_address(given, instruction);
  if (given.shape == Syntax::brackets) return "cannot be an address";
  if (core == "L")
    return given.atoms[0].kind == Atom::label ? bind_labels(given.atoms[0].spelling, instruction) : "must be a label";

  const Type* type = &type_in_rule(core, spelling);
  const std::size_t count = given.atoms.size();
  if (core == "P") {
    type = count == 2 || count == 4 ? find_type(text("b", type->bits / count)) : nullptr;
    if (!type) return "must be two or four parts in braces";
    instruction.width = static_cast<std::uint8_t>(count);
  } else if (const std::size_t wanted = rule_has(rule, '*') ? instruction.width : 1; count != wanted) {
    return text("must be ", wanted, " value(s), not ", count);
  }
  for (const Atom& atom : given.atoms) {
    if (std::string misfit = bind_value(atom, *type, rule, instruction); !misfit.empty()) return misfit;
  }
  return rule_has(rule, '|') ? bind_value(given.after_bar.value_or(Atom{}), *find_type("pred"), "=", instruction) : "";
}

std::string Parser::bind(const Form& form, const Spelling& spelling, const std::vector<Syntax>& given,
                         Instruction& instruction) {
  const std::vector<std::string_view> rules = words_of(form.operands);
  const auto optional = static_cast<std::size_t>(std::count(form.operands.begin(), form.operands.end(), '?'));
  if (given.size() > rules.size() || given.size() + optional < rules.size())
    return text("it takes ", rules.size() - optional, " operand(s), not ", given.size());
  if (instruction.width * instruction.type->bits > 128) return "the vector is wider than 128 bits";
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (const std::string misfit = bind_operand(rules[i], spelling, given[i], instruction); !misfit.empty())
      return text("operand ", i + 1, " ", misfit);
  }
  return {};
}

}  // namespace cushim::ptx
