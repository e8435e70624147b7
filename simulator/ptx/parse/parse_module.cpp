// A module's header, and its functions' signatures.
#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"
#include "ptx/execute/launch_state.hpp"
#include "ptx/parse/parser.hpp"

namespace cushim::ptx {
namespace {

/// "8.4" gives 84.
std::optional<int> version_in(std::string_view word) {
  const std::size_t dot = word.find('.');
  if (dot > 3 || dot + 2 != word.size()) return std::nullopt;
  const std::optional<std::uint64_t> major = parse_number(word.substr(0, dot));
  const std::optional<std::uint64_t> minor = parse_number(word.substr(dot + 1));
  if (!major || !minor) return std::nullopt;
  return static_cast<int>(*major * 10 + *minor);
}

/// Compilers double each backslash of a path, and write each byte that is not ASCII as three octal digits.
std::string unescaped(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const bool is_octal = text.starts_with('\\') && text.size() >= 4 && text.find_first_not_of("01234567", 1) >= 4;
    if (is_octal) {
      bytes += static_cast<char>(std::stoi(std::string(text.substr(1, 3)), nullptr, 8));
      text.remove_prefix(4);
    } else {
      bytes += text.front();
      text.remove_prefix(text.starts_with("\\\\") ? 2 : 1);
    }
  }
  return bytes;
}

bool same_sizes(const std::vector<Place>& a, const std::vector<Place>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](const Place& x, const Place& y) { return x.size == y.size || (x.size == 0 && y.size <= 8); });
}

bool same_signature(const Function& a, const Function& b) {
  return a.is_kernel == b.is_kernel && same_sizes(a.parameters, b.parameters) && same_sizes(a.results, b.results);
}

/// 0 for a bound that no block can reach, which ptxas ignores.
u32 threads_in_bound(const Dim3& bound) {
  constexpr u32 most = 1024;
  const bool is_reachable = std::ranges::max(bound) <= most && volume(bound) <= most;
  return is_reachable ? static_cast<u32>(volume(bound)) : 0;
}

/// The registers that each thread can have if `blocks` are to fit a multiprocessor. 0 if a block's size is not known.
u32 registers_to_fit(const Kernel& kernel, u32 blocks) {
  constexpr u64 quarters = 4, registers_per_quarter = 16384, most = 255;
  const u64 threads = kernel.required_block ? volume(*kernel.required_block) : kernel.max_threads;
  const u64 warps_per_quarter = round_up(round_up(threads, u64{warp_size}) / warp_size * blocks, quarters) / quarters;
  if (warps_per_quarter == 0) return 0;
  return static_cast<u32>(std::min(registers_per_quarter / warp_size / warps_per_quarter / 8 * 8, most));
}

}  // namespace

bool CallSite::fits(const Function& function) const {
  return same_sizes(arguments, function.parameters) && same_sizes(results, function.results);
}

void Parser::parse_header() {
  const std::optional<int> version = version_in(in_.version());
  if (!version) in_.error("a version is such as 8.0");
  if (*version > program_.target.newest_version) {
    refuse(in_.line(),
           cat("unsupported .version ", isa::version_text(*version), "; this driver reads up to ",
               isa::version_text(program_.target.newest_version)),
           LoadError::Kind::version_too_new);
  }

  in_.expect(".target");
  const std::string_view name = in_.expect(Token::name, "a target such as sm_80");
  const std::optional<isa::Architecture> target = isa::Architecture::parse(name);
  if (!target) in_.error("unknown target " + in_quotes(name));
  header_ = {*version, *target};
  if (const std::string wrong = isa::check_header(header_); !wrong.empty()) in_.error(wrong);
  if (!target->runs_on(program_.target.sm))
    in_.error(cat("the target ", name, " does not run on this sm_", program_.target.sm, " device"));
  program_.version = *version;
  program_.sm = target->sm;
  while (in_.accept(",")) is_debug_ |= in_.expect(Token::name, "a target option") == "debug";
  if (!in_.accept(".address_size") || in_.count("the address size", 64) != 64)
    in_.error("the module needs .address_size 64");
}

void Parser::check_feature(std::string_view name) const {
  if (const std::string lacking = isa::check_feature(name, header_); !lacking.empty()) in_.error(lacking);
}

void Parser::parse_source_line() {
  const auto position = [this] {
    std::array<std::size_t, 3> numbers{};
    for (std::size_t& number : numbers) number = in_.count("a source position", UINT32_MAX);
    return numbers;
  };
  const std::array<std::size_t, 3> here = position();
  SourceLine line{static_cast<u32>(here[0]), static_cast<u32>(here[1])};
  while (in_.peek().kind != Token::end && in_.peek().line == in_.line() && !in_.at(".loc")) {
    const std::string_view attribute = in_.next().spelling;
    if (attribute == "function_name") {
      line.name_label = in_.next().spelling;
      if (in_.accept("+")) line.name_offset = static_cast<u32>(in_.count("an offset", UINT32_MAX));
    } else if (attribute == "inlined_at") {
      line.inlined_at = source_lines_[position()];
    }
  }
  // Compilers give line 0 to what they have moved or merged. Most often it is a load for the line that follows.
  if (source_line_ > line.inlined_at && program_.source_lines[source_line_].line == 0)
    program_.source_lines[source_line_] = line;
  source_line_ = static_cast<u32>(program_.source_lines.size());
  source_lines_[here] = source_line_;
  program_.source_lines.push_back(line);
}

/// Of the DWARF sections only .debug_str is kept, for the names of inlined functions.
void Parser::parse_section() {
  const bool is_kept = in_.at(".debug_str");
  program_.debug_labels.try_emplace(".debug_str", 0);
  for (Token token = in_.next(); token.spelling != "}"; token = in_.next()) {
    if (!is_kept) continue;
    if (token.kind == Token::name) program_.debug_labels[token.spelling] = program_.debug_strings.size();
    if (token.spelling == ".b8" || token.spelling == ",")
      program_.debug_strings += static_cast<char>(in_.at_constant() ? in_.constant().bits : 0);
  }
}

/// Debugging information and hints.
bool Parser::parse_annotation() {
  const auto unquoted = [](std::string_view string) { return string.substr(1, string.size() - 2); };
  if (in_.accept(".loc")) {
    parse_source_line();
  } else if (in_.accept(".file")) {
    const auto number = static_cast<u32>(in_.count("a file's number", UINT32_MAX));
    program_.files[number] = unescaped(unquoted(in_.expect(Token::string, "a file's name")));
    in_.skip_line();
  } else if (in_.accept(".pragma")) {
    do {
      constexpr std::string_view mask = "used_bytes_mask ";
      std::string_view pragma = unquoted(in_.expect(Token::string, "a string"));
      if (!pragma.starts_with(mask)) continue;
      pragma.remove_prefix(mask.size());
      used_bytes_ = static_cast<u32>(std::strtoull(std::string(pragma).c_str(), nullptr, 0));
    } while (in_.accept(","));
    in_.expect(";");
  } else if (in_.accept(".section")) {
    parse_section();
  } else {
    return false;
  }
  return true;
}

std::size_t Parser::function_named(std::string_view name, std::string_view otherwise) const {
  const auto found = scopes_[0].names.find(name);
  if (found == scopes_[0].names.end() || found->second.kind != Name::function) in_.error(otherwise);
  return found->second.index;
}

void Parser::parse_alias() {
  check_feature(".alias");
  const std::string_view name = in_.expect(Token::name, "a function");
  in_.expect(",");
  const std::size_t original =
      function_named(in_.expect(Token::name, "a function"), "an alias needs a declared function");
  const std::size_t alias = function_named(name, "an alias must be declared as a function");
  const Function& function = program_.functions[alias];
  if (function.defined || function.is_kernel || !same_signature(function, program_.functions[original]))
    in_.error("an alias must have no body, and the parameters of its function");
  aliases_.emplace_back(alias, original);
  in_.expect(";");
}

void Parser::parse_module() {
  parse_header();
  scopes_.emplace_back();
  const auto statements = static_cast<std::size_t>(std::ranges::count(program_.source, ';'));
  program_.code.reserve(std::min(statements + statements / 16, limits::instructions));
  while (in_.peek().kind != Token::end) {
    if (parse_annotation()) continue;
    const bool is_extern = in_.at(".extern");
    if (is_extern || in_.at(".visible") || in_.at(".weak") || in_.at(".common")) in_.next();
    if (in_.at(".entry") || in_.at(".func")) {
      parse_function(in_.next().spelling == ".entry", is_extern);
    } else if (in_.accept(".alias")) {
      parse_alias();
    } else if (!parse_variables(is_extern)) {
      in_.unexpected("a function or a variable");
    }
  }
  // An alias may be called before it is named as one, so it stays a function of its own, with the same instructions.
  for (const auto& [alias, original] : aliases_) {
    Function copy = program_.functions[original];
    copy.address_taken = program_.functions[alias].address_taken;
    program_.functions[alias] = std::move(copy);
  }
}

std::vector<Place> Parser::parse_parameters() {
  std::vector<Place> places;
  if (!in_.accept("(") || in_.accept(")")) return places;
  do {
    const bool in_register = in_.accept(".reg");
    if (!in_register) in_.expect(".param");
    Declaration declaration = parse_declaration();
    parse_declarator(declaration);
    const std::size_t size = std::max<std::size_t>(declaration.size(), 1);
    if (in_register) {
      Name& name = declare_registers(declaration);
      for (std::size_t i = 0; i < name.width; ++i)
        places.push_back({true, register_operand(name, i), size / name.width});
    } else {
      places.push_back({false, declare_in_frame(declaration, Space::parameter).address, size});
    }
  } while (in_.accept(","));
  in_.expect(")");
  return places;
}

void Parser::parse_kernel_parameters() {
  if (!in_.accept("(") || in_.accept(")")) return;
  constexpr std::size_t old_limit = 4352;
  Kernel& kernel = function_->kernel;
  do {
    in_.expect(".param");
    Declaration declaration = parse_declaration();
    parse_declarator(declaration);
    const std::size_t offset = round_up(kernel.parameter_bytes, declaration.alignment);
    const std::size_t size = declaration.size();
    const std::size_t most = program_.version >= 81 && program_.sm >= 70 ? limits::parameter_bytes : old_limit;
    if (size == 0 || offset + size > most) in_.error(cat("a kernel's parameters must take from 1 to ", most, " bytes"));
    const bool scalar = declaration.extents.empty() && declaration.width == 1 && size <= 8;
    kernel.parameters.push_back(
        {std::string(declaration.name), scalar ? std::string(declaration.type->name) : "", offset, size});
    kernel.parameter_bytes = offset + size;
    const Operand address = constant_operand(kernel_parameters_address + offset);
    declare(declaration.name, declaration.variable_at(Space::parameter, address));
  } while (in_.accept(","));
  in_.expect(")");
}

void Parser::parse_tuning() {
  Kernel& kernel = function_->kernel;
  u32 least_blocks = 0;
  while (in_.peek().kind == Token::dotted) {
    if (parse_annotation()) continue;
    const std::string_view directive = in_.next().spelling;
    Dim3 numbers{1, 1, 1};
    check_feature(directive);
    for (std::uint32_t& number : numbers) {
      if (in_.at_constant()) number = static_cast<std::uint32_t>(in_.count(directive, INT32_MAX));
      if (!in_.accept(",")) break;
    }
    const bool is_empty = std::ranges::min(numbers) == 0;
    if (is_empty && is_one_of(directive, {".maxntid", ".reqntid"})) in_.error("a block must have a thread");
    if (directive == ".maxntid") {
      kernel.max_threads = threads_in_bound(numbers);
    } else if (directive == ".reqntid") {
      kernel.required_block = numbers;
    } else if (directive == ".maxnreg") {
      if (numbers[0] == 0) in_.error(".maxnreg must be at least 1");
      kernel.register_limit = numbers[0];
    } else if (directive == ".minnctapersm" || directive == ".maxnctapersm") {
      least_blocks = numbers[0];
    } else if (directive == ".noreturn") {
      if (function_->is_kernel) in_.error("a kernel cannot be .noreturn");
    } else if (directive == ".explicitcluster") {
      kernel.explicit_cluster = true;
    } else if (directive == ".reqnctapercluster") {
      if (is_empty) in_.error("a cluster must have a block");
      kernel.required_cluster = numbers;
    } else if (directive == ".maxclusterrank") {
      kernel.max_cluster_blocks = numbers[0];
    } else if (directive == ".blocksareclusters") {
      kernel.blocks_are_clusters = true;
    } else if (!directive.starts_with(".abi_")) {
      in_.error("unknown directive " + in_quotes(directive));
    }
  }
  if (kernel.register_limit == 0) kernel.register_limit = registers_to_fit(kernel, least_blocks);
  if (kernel.max_threads != 0 && kernel.required_block) in_.error("a kernel cannot have both .maxntid and .reqntid");
  if (kernel.max_cluster_blocks != 0 && kernel.required_cluster)
    in_.error("a kernel cannot have both .maxclusterrank and .reqnctapercluster");
}

void Parser::parse_function(bool is_kernel, bool is_extern) {
  Function parsed;
  function_ = &parsed;
  scopes_.emplace_back();
  if (in_.accept(".attribute")) parse_attributes();
  if (!is_kernel) parsed.results = parse_parameters();
  const std::string_view name = in_.expect(Token::name, "the function's name");
  parsed.name = name;
  parsed.line = in_.line();
  parsed.is_kernel = is_kernel;
  if (is_kernel) {
    parse_kernel_parameters();
  } else {
    parsed.parameters = parse_parameters();
  }
  parse_tuning();

  const auto [known, is_new] = scopes_[0].names.try_emplace(name);
  if (is_new) {
    check_module_limit(in_.line(), program_.functions.size() + 1, limits::symbols, "functions");
    known->second = {.kind = Name::function, .index = program_.functions.size()};
    program_.functions.push_back(parsed);
  }
  if (known->second.kind != Name::function) refuse(parsed.line, in_quotes(name) + " is declared twice");
  function_ = &program_.functions[known->second.index];
  if (!same_signature(*function_, parsed))
    refuse(parsed.line, in_quotes(name) + " does not match its earlier declaration");

  const bool has_body = in_.accept("{");
  if (has_body) {
    if (is_extern) refuse(parsed.line, in_quotes(name) + " is .extern, and cannot have a body");
    if (function_->defined) refuse(parsed.line, in_quotes(name) + " is defined twice");
    parsed.address_taken = function_->address_taken;
    parsed.defined = true;
    parsed.entry = static_cast<std::uint32_t>(program_.code.size());
    *function_ = std::move(parsed);
    parse_block();
    emit_implicit(run_return, "ret");
    function_->end = static_cast<u32>(program_.code.size());
  } else {
    in_.accept(";");
  }
  close_scope();
  if (has_body && !is_debug_) contract_products();
  if (has_body) finish_function(program_, *function_);
  function_ = nullptr;
  source_line_ = 0;
}

}  // namespace cushim::ptx
