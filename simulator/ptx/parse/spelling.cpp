// What the words of an instruction's name mean.
#include "ptx/parse/parser.hpp"
#include "ptx/specialized/specialized.hpp"

namespace cushim::ptx {
namespace {

template <class Value>
using Meaning = std::pair<std::string_view, Value>;

template <class Value, std::size_t count>
bool set_if_listed(Value& field, std::string_view word, const Meaning<Value> (&meanings)[count]) {
  const auto* found = std::ranges::find(meanings, word, &Meaning<Value>::first);
  if (found != std::end(meanings)) field = found->second;
  return found != std::end(meanings);
}

// clang-format off
constexpr Meaning<Space> space_words[] = {
    {"global", Space::global}, {"shared", Space::shared}, {"shared::cta", Space::shared},
    {"shared::cluster", Space::cluster}, {"local", Space::local}, {"const", Space::constant},
    {"param", Space::parameter}, {"param::entry", Space::parameter}, {"param::func", Space::parameter}};
constexpr Meaning<Rounding> rounding_words[] = {
    {"rz", Rounding::toward_zero}, {"rzi", Rounding::toward_zero}, {"rm", Rounding::down}, {"rmi", Rounding::down},
    {"rp", Rounding::up}, {"rpi", Rounding::up}, {"rna", Rounding::nearest_away}};
constexpr Meaning<std::uint8_t> width_words[] = {{"v2", 2}, {"v4", 4}, {"v8", 8}, {"x2", 2}, {"x4", 4}};
constexpr Meaning<Comparison> comparison_words[] = {
    {"eq", Comparison::eq}, {"ne", Comparison::ne}, {"lt", Comparison::lt}, {"le", Comparison::le},
    {"gt", Comparison::gt}, {"ge", Comparison::ge}, {"lo", Comparison::lt}, {"ls", Comparison::le},
    {"hi", Comparison::gt}, {"hs", Comparison::ge}, {"equ", Comparison::equ}, {"neu", Comparison::neu},
    {"ltu", Comparison::ltu}, {"leu", Comparison::leu}, {"gtu", Comparison::gtu}, {"geu", Comparison::geu},
    {"num", Comparison::num}, {"nan", Comparison::nan}};
constexpr Meaning<Operation> operation_words[] = {
    {"add", Operation::add}, {"inc", Operation::inc}, {"dec", Operation::dec}, {"min", Operation::min},
    {"max", Operation::max}, {"and", Operation::and_}, {"or", Operation::or_}, {"xor", Operation::xor_},
    {"exch", Operation::exch}, {"cas", Operation::cas}, {"popc", Operation::popc}};
constexpr Meaning<Mode> mode_words[] = {
    {"lo", Mode::lo}, {"hi", Mode::hi}, {"wide", Mode::wide}, {"l", Mode::left}, {"r", Mode::right},
    {"f4e", Mode::f4e}, {"b4e", Mode::b4e}, {"rc8", Mode::rc8}, {"ecl", Mode::ecl}, {"ecr", Mode::ecr},
    {"rc16", Mode::rc16}, {"finite", Mode::finite}, {"infinite", Mode::infinite}, {"number", Mode::number},
    {"notanumber", Mode::notanumber}, {"normal", Mode::normal}, {"subnormal", Mode::subnormal},
    {"up", Mode::up}, {"down", Mode::down}, {"bfly", Mode::bfly}, {"idx", Mode::idx},
    {"all", Mode::all}, {"any", Mode::any}, {"uni", Mode::uni}, {"ballot", Mode::ballot},
    {"arrive", Mode::arrive}, {"red", Mode::red}};
constexpr Meaning<MemoryOrder> order_words[] = {
    {"volatile", MemoryOrder::volatile_}, {"relaxed", MemoryOrder::relaxed}, {"acquire", MemoryOrder::acquire},
    {"release", MemoryOrder::release}, {"acq_rel", MemoryOrder::acq_rel}, {"sc", MemoryOrder::sc}};
constexpr Meaning<Scope> scope_words[] = {{"cta", Scope::cta}, {"cluster", Scope::cluster}, {"sys", Scope::sys}};
constexpr Meaning<bool Modifiers::*> flag_words[] = {
    {"rni", &Modifiers::to_integer}, {"rzi", &Modifiers::to_integer}, {"rmi", &Modifiers::to_integer},
    {"rpi", &Modifiers::to_integer}, {"ftz", &Modifiers::ftz}, {"sat", &Modifiers::sat},
    {"satfinite", &Modifiers::satfinite}, {"relu", &Modifiers::relu}, {"approx", &Modifiers::approx},
    {"abs", &Modifiers::abs}, {"xorsign", &Modifiers::xorsign}, {"NaN", &Modifiers::keeps_nan},
    {"cc", &Modifiers::cc}, {"shiftamt", &Modifiers::shiftamt}, {"clamp", &Modifiers::clamp}, {"to", &Modifiers::to},
    {"trans", &Modifiers::trans}, {"cg", &Modifiers::bypasses_cache}, {"cv", &Modifiers::bypasses_cache},
    {"wt", &Modifiers::bypasses_cache}};
/// The order of those that name none.
constexpr Meaning<MemoryOrder> default_orders[] = {
    {"atom", MemoryOrder::relaxed}, {"red", MemoryOrder::relaxed}, {"fence", MemoryOrder::acq_rel},
    {"membar", MemoryOrder::sc}};
// clang-format on

Modifiers modifiers_of(const Spelling& spelling) {
  Modifiers modifiers;
  set_if_listed(modifiers.order, spelling.opcode, default_orders);
  std::size_t spaces = 0;
  for (const std::string& word : spelling.words) {
    if (spaces < modifiers.spaces.size() && set_if_listed(modifiers.spaces[spaces], word, space_words)) ++spaces;
    if (spelling.opcode.starts_with("set") || spelling.opcode.starts_with("vset"))
      set_if_listed(modifiers.comparison, word, comparison_words);
    set_if_listed(modifiers.rounding, word, rounding_words);
    set_if_listed(modifiers.width, word, width_words);
    set_if_listed(modifiers.operation, word, operation_words);
    set_if_listed(modifiers.mode, word, mode_words);
    set_if_listed(modifiers.order, word, order_words);
    set_if_listed(modifiers.scope, word, scope_words);
    if (bool Modifiers::* flag = nullptr; set_if_listed(flag, word, flag_words)) modifiers.*flag = true;
  }
  modifiers.types.fill(spelling.types.empty() ? find_type("b32") : spelling.types[0]);
  std::copy_n(spelling.types.begin(), std::min(spelling.types.size(), modifiers.types.size()), modifiers.types.begin());
  // A 128-bit value is held as a vector of two halves.
  if (modifiers.type().bits == 128) {
    modifiers.types.fill(find_type("b64"));
    modifiers.width = 2;
  }
  return modifiers;
}

}  // namespace

Spelling make_spelling(const isa::Mnemonic& mnemonic) {
  const std::string& name = mnemonic.name;
  Spelling spelling;
  spelling.name = name;
  spelling.opcode = name.substr(0, name.find('.'));
  for (const std::string& word : split(name.substr(spelling.opcode.size()), ".")) {
    if (const Type* type = find_type(word)) {
      spelling.types.push_back(type);
    } else {
      spelling.words.emplace_back(word);
    }
  }
  spelling.modifiers = modifiers_of(spelling);
  spelling.specializations = find_specializations(mnemonic);
  return spelling;
}

}  // namespace cushim::ptx
