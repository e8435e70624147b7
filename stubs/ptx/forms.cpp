#include "ptx/forms.hpp"

#include <algorithm>
#include <map>

namespace cushim::ptx {
namespace {

using enum Type::Kind;

// clang-format off
constexpr Type all_types[] = {
    {"b8", untyped, 8}, {"b16", untyped, 16}, {"b32", untyped, 32}, {"b64", untyped, 64}, {"b128", untyped, 128},
    {"u8", unsigned_int, 8}, {"u16", unsigned_int, 16}, {"u32", unsigned_int, 32}, {"u64", unsigned_int, 64},
    {"s8", signed_int, 8}, {"s16", signed_int, 16}, {"s32", signed_int, 32}, {"s64", signed_int, 64},
    {"u16x2", unsigned_int, 32, {}, 2}, {"s16x2", signed_int, 32, {}, 2}, {"pred", predicate, 1},
    {"f16", floating, 16, sim::f16_format}, {"f16x2", floating, 32, sim::f16_format, 2},
    {"bf16", floating, 16, sim::bf16_format}, {"bf16x2", floating, 32, sim::bf16_format, 2},
    {"e4m3x2", floating, 16, sim::e4m3_format, 2}, {"e5m2x2", floating, 16, sim::e5m2_format, 2},
    {"tf32", floating, 32, sim::tf32_format}, {"f32", floating, 32, sim::f32_format}, {"f64", floating, 64, sim::f64_format},
};
// clang-format on

constexpr std::string_view opcodes_left_out =
    "mma wmma wgmma tcgen05 tex tld4 txq istypep suld sust sured suq mbarrier mapa getctarank multimem tensormap "
    "clusterlaunchcontrol setmaxnreg alloca stacksave stackrestore brkpt vadd vsub vabsdiff vmin vmax vshl vshr vmad "
    "vset "
    "vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2 vset2 vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4 vset4";
constexpr std::string_view modifiers_left_out = "bulk shared::cluster mbarrier oob u4 s4 u2 s2";

bool is_among(std::string_view word, std::string_view list, char separator) {
  for (std::size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == separator) && (end == list.size() || list[end] == separator)) return true;
  }
  return false;
}

bool matches(const Form& form, const Spelling& spelling) {
  const std::vector<std::string_view> types = words_of(form.types);
  const auto fits = [](std::string_view choices, const Type* type) { return is_among(type->name, choices, '|'); };
  if (!std::equal(types.begin(), types.end(), spelling.types.begin(), spelling.types.end(), fits)) return false;

  std::vector<std::string_view> unclaimed = spelling.modifiers;
  for (std::string_view choices : words_of(form.spelling.substr(spelling.opcode.size()))) {
    const bool optional = choices.starts_with('{');
    if (optional) choices = choices.substr(1, choices.size() - 2);
    const auto given =
        std::find_if(unclaimed.begin(), unclaimed.end(), [&](auto word) { return is_among(word, choices, '|'); });
    if (given == unclaimed.end() && !optional) return false;
    if (given != unclaimed.end()) unclaimed.erase(given);
  }
  return unclaimed.empty();
}

const std::multimap<std::string_view, const Form*>& forms_by_opcode() {
  static const auto& table = *[] {
    auto* made = new std::multimap<std::string_view, const Form*>;
    for (const Family family : {integer_forms(), bit_forms(), float_forms(), comparison_forms(), conversion_forms(),
                                memory_forms(), atomic_forms(), control_forms(), collective_forms()}) {
      for (const Form& form : family) made->emplace(form.spelling.substr(0, form.spelling.find(' ')), &form);
    }
    return made;
  }();
  return table;
}

template <class Value, std::size_t count>
void set_if_listed(Value& field, std::string_view word, const std::pair<std::string_view, Value> (&meanings)[count]) {
  for (const auto& [name, value] : meanings) {
    if (name == word) field = value;
  }
}

}  // namespace

const Type* find_type(std::string_view name) {
  const Type* found =
      std::find_if(std::begin(all_types), std::end(all_types), [name](const Type& type) { return type.name == name; });
  return found == std::end(all_types) ? nullptr : found;
}

std::vector<std::string_view> words_of(std::string_view list, char separator) {
  std::vector<std::string_view> words;
  for (std::size_t start = 0, end = 0; start < list.size(); start = end + 1) {
    end = std::min(list.find(separator, start), list.size());
    if (end > start) words.push_back(list.substr(start, end - start));
  }
  return words;
}

std::vector<const Form*> find_forms(const Spelling& spelling) {
  std::vector<const Form*> found;
  for (auto [row, end] = forms_by_opcode().equal_range(spelling.opcode); row != end; ++row) {
    if (matches(*row->second, spelling)) found.push_back(row->second);
  }
  return found;
}

bool is_known_opcode(std::string_view opcode) { return forms_by_opcode().contains(opcode); }

bool is_not_simulated(const Spelling& spelling) {
  const auto left_out = [&](std::string_view word) {
    return is_among(word, modifiers_left_out, ' ') || (word == "cluster" && spelling.opcode == "barrier") ||
           (word == "async" && (spelling.opcode == "st" || spelling.opcode == "red"));
  };
  return is_among(spelling.opcode, opcodes_left_out, ' ') ||
         (is_known_opcode(spelling.opcode) &&
          (std::any_of(spelling.modifiers.begin(), spelling.modifiers.end(), left_out) ||
           std::count(spelling.types.begin(), spelling.types.end(), find_type("b128")) > 0));
}

void apply_spelling(const Spelling& spelling, Instruction& instruction) {
#define CUSHIM_PTX_MEANING(name) {#name, Mod::name},
  static constexpr std::pair<std::string_view, Mod> modifiers[] = {
      CUSHIM_PTX_MODIFIERS(CUSHIM_PTX_MEANING){"and", Mod::and_},
      {"or", Mod::or_},
      {"xor", Mod::xor_},
      {"rni", Mod::whole},
      {"rzi", Mod::whole},
      {"rmi", Mod::whole},
      {"rpi", Mod::whole},
      {"volatile", Mod::polling},
      {"relaxed", Mod::polling},
      {"acquire", Mod::polling}};
  static constexpr std::pair<std::string_view, Space> spaces[] = {
      {"global", Space::global},          {"shared", Space::shared},
      {"shared::cta", Space::shared},     {"local", Space::local},
      {"const", Space::constant},         {"param", Space::parameter},
      {"param::entry", Space::parameter}, {"param::func", Space::parameter}};
  static constexpr std::pair<std::string_view, Rounding> roundings[] = {
      {"rz", Rounding::toward_zero},  {"rzi", Rounding::toward_zero}, {"rm", Rounding::down},
      {"rmi", Rounding::down},        {"rp", Rounding::up},           {"rpi", Rounding::up},
      {"rna", Rounding::nearest_away}};
  static constexpr std::pair<std::string_view, std::uint8_t> widths[] = {
      {"v2", 2}, {"v4", 4}, {"v8", 8}, {"x2", 2}, {"x4", 4}};

  for (const std::string_view word : spelling.modifiers) {
    for (const auto& [name, modifier] : modifiers)
      instruction.modifiers |= u64{name == word} << static_cast<int>(modifier);
    set_if_listed(instruction.space, word, spaces);
    set_if_listed(instruction.rounding, word, roundings);
    set_if_listed(instruction.width, word, widths);
  }
  instruction.type = spelling.types.empty() ? find_type("b32") : spelling.types[0];
  instruction.source_type = spelling.types.size() > 1 ? spelling.types[1] : instruction.type;
}

}  // namespace cushim::ptx
