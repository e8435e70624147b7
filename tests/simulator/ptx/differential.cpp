#include "simulator/ptx/differential.hpp"

#include <map>
#include <set>
#include <stdexcept>

#include "common/failure.hpp"
#include "ptx/instructions/forms.hpp"
#include "ptx/isa/syntax.hpp"
#include "simulator/ptx/bare_device.hpp"

namespace differential {
namespace {

using namespace cushim;
using ptx::Type;
using ptx::u64;
using Names = std::vector<std::string>;

bool has(const std::string& name, std::string_view part) { return (name + ".").find(part) != std::string::npos; }

Names choices_in(std::string_view group) {
  Names choices;
  for (const std::string& choice : split(group, "{|}")) {
    const Names more =
        choice.starts_with('$') ? choices_in(ptx::isa::word_lists().at(choice.substr(1))) : Names{choice};
    choices.insert(choices.end(), more.begin(), more.end());
  }
  return choices;
}

/// Every name that a pattern takes. Ordering and cache hints, which change no number, are left out.
Names expand(std::string_view pattern) {
  Names names{""};
  for (std::string group : split(pattern, " ")) {
    if (group == "{$semantics}" || group == "{$scope}" || group.starts_with("{L2")) continue;
    if (group.starts_with("{global")) group = "global|shared";
    Names longer = group.starts_with('{') ? names : Names{};
    for (const std::string& choice : choices_in(group)) {
      for (const std::string& start : names) longer.push_back(start.empty() ? choice : cat(start, ".", choice));
    }
    names = longer;
  }
  return names;
}

/// A form that ends in `*` leaves its names to the ISA's tables.
Names names_of(const ptx::Form& form) {
  if (!form.pattern.ends_with('*')) return expand(form.pattern);
  Names names;
  for (const auto& [opcode, row] : ptx::isa::syntax_table().by_opcode) {
    if (!ptx::isa::is_choice(opcode, form.pattern.substr(0, form.pattern.find(' ')))) continue;
    for (const std::string& name : expand(cat(opcode, row->pattern.substr(row->pattern.find(' '))))) {
      if (ptx::isa::matches(form.pattern, ptx::isa::Mnemonic(name))) names.push_back(name);
    }
  }
  return names;
}

Words edge_values(const Type& type) {
  if (type.kind == Type::predicate) return {0, 1};
  const unsigned bits = type.part_bits();
  const u64 top = u64{1} << (bits - 1);
  Words values;
  if (type.is_float()) {
    const sim::FloatFormat f = type.format;
    const u64 least_normal = u64{1} << f.fraction_bits, one = sim::encode_float(1, f);
    values = {0,   1,       least_normal - 1, least_normal, least_normal + 3, one - 1,
              one, one + 1, f.overflow() - 1, f.overflow(), f.nan()};
    for (const double x : {0.5, 1.5, 2.5, 1 / 3.0, 3.14159, 1.00048828125, 1.00390625, 127.5, 255.5, 464.0, 65520.0,
                           0x1p31, 0x1p63, 0x1p64, 3e-8, 1e-20, 1e-39}) {
      values.push_back(sim::encode_float(x, f));
    }
    for (std::size_t i = 0, count = values.size(); i < count; ++i) values.push_back(values[i] | top);
  } else {
    values = {0,
              1,
              2,
              3,
              7,
              8,
              15,
              16,
              24,
              31,
              32,
              33,
              63,
              64,
              65,
              127,
              128,
              255,
              256,
              2049,
              32768,
              65535,
              0x1000001,
              0x80000000,
              0xffffffff,
              top - 1,
              top,
              top + 1,
              ~u64{0},
              ~u64{1},
              ~u64{128},
              0x123456789abcdef1,
              0xfedcba9876543210,
              0x20000000000001};
  }
  for (u64& value : values) value &= ptx::low_bits(bits);
  const Words halves = values;
  for (std::size_t i = 0; type.parts == 2 && i < values.size(); ++i)
    values[i] |= halves[(i * 7 + 3) % halves.size()] << bits;
  return values;
}

std::string register_for(const Type& type, std::size_t index) {
  return type.kind == Type::predicate ? cat("%p", index) : cat("%r", std::max(type.bits, 16U), "_", index);
}

/// A thread loads its operands, sets the carry flag from its fourth word, and stores the result and a second one:
/// the other predicate, the carry flag, or what an atomic left in memory.
Case make_case(const ptx::Form& form, const std::string& name) {
  Case made{name, name.substr(0, name.find('.')), "", {}};
  Names suffixes = split(name, ".");
  std::erase_if(suffixes, [](const std::string& word) { return !ptx::find_type(word); });
  for (const std::string& suffix : suffixes) made.group += "." + suffix;
  std::string before, operands, after;
  const auto input = [&](const Type& type) {
    const std::size_t i = made.inputs.size();
    made.inputs.push_back(&type);
    before += type.kind == Type::predicate
                  ? cat("ld.u32 %t, [%in+", 8 * i, "]; setp.ne.u32 %p", i, ", %t, 0;\n")
                  : cat("ld.b", std::max(type.bits, 16U), " ", register_for(type, i), ", [%in+", 8 * i, "];\n");
    return register_for(type, i);
  };
  for (const std::string_view rule : split(form.operands, " ")) {
    std::string_view core = rule.substr(rule.find_first_not_of("=~!"));
    core = core.substr(0, core.find_first_of("|*"));
    if (core.ends_with('?')) continue;
    const Type* first = ptx::find_type(suffixes[0]);
    const Type* type = core == "W"                  ? ptx::find_type(cat(first->name[0], 2 * first->bits))
                       : core == "U" || core == "V" ? ptx::find_type(suffixes[core == "U" ? 1 : 2])
                       : core.size() > 1            ? ptx::find_type(core)
                                                    : first;
    operands += operands.empty() ? "" : ", ";
    if (core == "#") {
      operands += "0x6a";
    } else if (core == "A") {
      const std::string place = has(name, ".shared.") ? "[%cell]" : "[%out+8]",
                        space = has(name, ".shared.") ? ".shared" : "";
      const std::string old = input(*first);
      before += cat("st", space, ".b", first->bits, " ", place, ", ", old, ";\n");
      after += cat("ld.volatile", space, ".b", first->bits, " ", old, ", ", place, "; st.b", first->bits, " [%out+8], ",
                   old, ";\n");
      operands += place;
      made.result = first;
    } else if (!rule.starts_with('=')) {
      operands += cat(rule.starts_with('!') ? "!" : "", input(*type));
    } else {
      made.result = type;
      const bool two = rule.ends_with('|') && first->name != "f16" && first->name != "bf16";
      operands += register_for(*type, 4) + (two ? "|%p5" : "");
      after += type->kind == Type::predicate
                   ? "selp.u32 %t, 1, 0, %p4; st.u32 [%out], %t;\n"
                   : cat("st.b", std::max(type->bits, 16U), " [%out], ", register_for(*type, 4), ";\n");
      if (two) after += "selp.u32 %t, 1, 0, %p5; st.u32 [%out+8], %t;\n";
    }
  }
  if (has(name, ".cc.") || has(name, "addc.") || has(name, "subc.") || has(name, "madc.")) {
    const char* chain = name.starts_with("sub") ? "sub" : "add";
    before += cat("ld.u32 %t, [%in+24]; ", chain, ".cc.u32 %t, 0x80000000, %t;\n");
    after += cat(chain, "c.u32 %t, 0, 0; st.u32 [%out+8], %t;\n");
  }
  made.kernel = cat(R"(.entry k(.param .u64 in, .param .u64 out) {
.reg .pred %p<6>; .reg .b16 %r16_<5>; .reg .b32 %r32_<5>, %t, %i, %cell; .reg .b64 %r64_<5>, %in, %out; .shared .b64 cells[32];
mov.u32 %t, %tid.x; mov.u32 %i, %ctaid.x; mad.lo.u32 %i, %i, 32, %t; mov.u32 %cell, cells; mad.lo.u32 %cell, %t, 8, %cell;
ld.param.u64 %in, [in]; ld.param.u64 %out, [out]; mad.wide.u32 %in, %i, 32, %in; mad.wide.u32 %out, %i, 16, %out;
)",
                    before, made.name, " ", operands, ";\n", after, "}\n");
  return made;
}

double part_value(const Type& type, u64 word, unsigned part) {
  return sim::decode_float(word >> part * type.part_bits() & ptx::low_bits(type.part_bits()), type.format);
}

}  // namespace

std::vector<Case> all_cases() {
  std::vector<Case> cases;
  const ptx::isa::Header hopper{ptx::isa::described_version, {90}};
  std::set<std::string> seen;
  for (const ptx::Family family : {ptx::integer_forms(), ptx::bit_forms(), ptx::float_forms(), ptx::comparison_forms(),
                                   ptx::conversion_forms(), ptx::atomic_forms()}) {
    for (const ptx::Form& form : family) {
      if (form.operands_need) continue;
      for (const std::string& name : names_of(form)) {
        if (has(name, ".v") || has(name, ".b128.") || !seen.insert(name).second) continue;
        if (ptx::isa::check_instruction(ptx::isa::Mnemonic(name), hopper).empty())
          cases.push_back(make_case(form, name));
      }
    }
  }
  return cases;
}

// Every pair of the first two operands' edge values. The others go round at strides of their own.
Words Case::operands() const {
  std::vector<Words> edges(4);
  for (std::size_t i = 0; i < 4; ++i) edges[i] = edge_values(i < inputs.size() ? *inputs[i] : *ptx::find_type("u32"));
  const std::size_t pairs = edges[0].size() * (inputs.size() > 1 ? edges[1].size() : 1);
  const std::size_t count =
      (pairs * (inputs.size() > 2 && result->bits > 1 && !name.starts_with("set") ? 3 : 1) + block_size - 1) /
      block_size * block_size;
  Words words;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t mixed = i * 0x9e3779b97f4a7c15 >> 32;
    for (const auto& [operand, index] : {std::pair(0, i), {1, i / edges[0].size()}, {2, mixed}, {3, mixed >> 12}})
      words.push_back(edges[operand][index % edges[operand].size()]);
  }
  return words;
}

bool Case::is_approximate() const { return has(name, ".approx.") || has(name, ".full."); }

void Case::normalize(const u64* in, u64* output) const {
  const bool divides = (name.starts_with("div.") || name.starts_with("rem.")) && !result->is_float();
  const bool out_of_range = (name.starts_with("fns") && (in[1] > 31 || in[2] == 0x80000000)) ||
                            (name.starts_with("bfe") && std::max(in[1], in[2]) > 255) ||
                            (name.starts_with("bfi.") && std::max(in[2], in[3]) > 255);
  if ((divides && in[1] == 0) || out_of_range) output[0] = 0;
  if (name.starts_with("red")) output[0] = output[1];
  if (result->name == "tf32") output[0] = std::isnan(sim::decode_float(in[0], sim::f32_format)) ? 0 : output[0] >> 13;
  if (!result->is_float() || result->name == "tf32" || name.starts_with("sel") || name.starts_with("slct")) return;
  for (u64* word : {output, output + 1}) {
    for (unsigned part = 0; part < result->parts; ++part) {
      if (std::isnan(part_value(*result, *word, part)))
        *word |= ptx::low_bits(result->part_bits()) << part * result->part_bits();
    }
  }
}

bool Case::is_close(const u64* in, u64 a, u64 b) const {
  for (unsigned part = 0; part < result->parts; ++part) {
    const double x = part_value(*result, a, part), y = part_value(*result, b, part),
                 operand = part_value(*result, in[0], part);
    const bool periodic = name.starts_with("sin") || name.starts_with("cos");
    if (x == y || (std::isnan(x) && std::isnan(y)) || (periodic && std::abs(operand) > 3.2)) continue;
    const double ulp = std::ldexp(1.0, -std::min(result->format.fraction_bits, 22));
    const double relative = name.starts_with("tanh") ? std::max(0x1p-10, 2 * ulp)
                            : has(name, ".ftz.f64")  ? 0x1p-18
                                                     : 2 * ulp;
    const double tiniest =
        sim::decode_float(has(name, ".ftz.") ? u64{1} << result->format.fraction_bits : 2, result->format);
    const double absolute = periodic || name.starts_with("lg2") ? 0x1p-20 : tiniest;
    const double largest = sim::decode_float(result->format.overflow() - 1, result->format);
    if (!(std::abs(std::clamp(x, -largest, largest) - std::clamp(y, -largest, largest)) <=
          absolute + relative * std::min(std::abs(x), std::abs(y))))
      return false;
  }
  return true;
}

Words run_interpreted(const Case& of, const Words& operands) { return run_for({}, of, operands); }

Words run_for(const ptx::Target& target, const Case& of, const Words& operands) {
  const auto parsed = ptx::Module::parse(header + of.kernel, target);
  if (const auto* error = std::get_if<ptx::LoadError>(&parsed)) throw std::runtime_error(of.name + ": " + error->log());
  BareDevice device;
  Words output(operands.size() / 2);
  const u64 in = device.allocate(operands.size() * 8), out = device.allocate(output.size() * 8);
  std::memcpy(device.at(in).data(), operands.data(), operands.size() * 8);
  if (const auto fault = device.run(std::get<ptx::Module>(parsed), {in, out},
                                    static_cast<unsigned>(operands.size() / 4 / block_size), block_size)) {
    throw std::runtime_error(fault->message);
  }
  std::memcpy(output.data(), device.at(out).data(), output.size() * 8);
  return output;
}

std::string make_record(const std::vector<Case>& cases, const std::function<Words(const Case&, const Words&)>& run) {
  std::map<std::string, std::pair<int, u64>> groups;
  for (const Case& of : cases) {
    const Words operands = of.operands();
    Words output = run(of, operands);
    if (of.is_approximate()) continue;
    u64 hash = 0;
    for (std::size_t i = 0; i < output.size(); i += 2) of.normalize(&operands[2 * i], &output[i]);
    for (const u64 word : output) hash = (std::rotl(hash, 23) ^ word) * 0x9e3779b97f4a7c15 + 1;
    for (const char letter : of.name) hash = hash * 31 + static_cast<u64>(letter);
    ++groups[of.group].first;
    groups[of.group].second += hash;
  }
  std::string record;
  for (const auto& [group, summary] : groups)
    record += cat(group, " ", summary.first, " ", (summary.second ^ summary.second >> 32) % 1'000'000'000, "\n");
  return record;
}

}  // namespace differential
