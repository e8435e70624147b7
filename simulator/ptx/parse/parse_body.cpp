// A function's statements: blocks, labels, instructions and calls.
#include <algorithm>
#include <utility>

#include "ptx/parse/parser.hpp"

namespace cushim::ptx {
namespace {

/// Whether a video instruction's operands pick parts of their registers, as %r1.b0 does.
bool has_selector(const Token& first, std::string_view source) {
  if (first.kind == Token::end) return false;
  const std::size_t stop = source.find_first_of(".;", static_cast<std::size_t>(first.spelling.data() - source.data()));
  return stop != std::string_view::npos && source[stop] == '.';
}

}  // namespace

void Parser::emit(Instruction&& instruction) {
  check_module_limit(in_.line(), program_.code.size() + 1, limits::instructions, "instructions");
  instruction.general = instruction.run;
  instruction.text_offset = statement_offset_;
  instruction.source_line = source_line_;
  program_.code.push_back(std::move(instruction));
}

const Parser::Decoded& Parser::decode(const std::string& name) {
  if (const auto known = decoded_.find(name); known != decoded_.end()) return known->second;
  const isa::Mnemonic mnemonic(name);
  const Spelling& spelling = program_.spellings.emplace_back(make_spelling(mnemonic));
  return decoded_[name] = {&spelling, find_forms(mnemonic), isa::check_instruction(mnemonic, header_)};
}

void Parser::emit_implicit(Run run, const std::string& name) {
  Instruction instruction;
  instruction.spelling = decode(name).spelling;
  instruction.run = run;
  instruction.line = in_.line();
  emit(std::move(instruction));
}

// A label may be used before it is defined, in its own block or in one inside it.
void Parser::close_scope() {
  const Scope closed = std::move(scopes_.back());
  scopes_.pop_back();
  for (const LabelUse& use : closed.label_uses) {
    if (const auto label = closed.labels.find(use.name); label != closed.labels.end()) {
      program_.code[use.instruction].targets[use.target] = label->second;
    } else if (scopes_.size() > 1) {
      scopes_.back().label_uses.push_back(use);
    } else {
      refuse(use.line, "undeclared label " + in_quotes(use.name));
    }
  }
}

void Parser::parse_block() {
  for (;;) {
    if (in_.peek().kind != Token::end)
      statement_offset_ = static_cast<u32>(in_.peek().spelling.data() - program_.source.data());
    if (in_.accept("}")) return;
    if (in_.peek().kind == Token::dotted && (parse_annotation() || parse_variables(in_.accept(".extern")))) continue;
    if (in_.accept("{")) {
      if (scopes_.size() > limits::nesting) in_.error(cat("blocks may be nested ", limits::nesting, " deep"));
      const std::size_t frame_top = scopes_.back().frame_top;
      scopes_.emplace_back().frame_top = frame_top;
      parse_block();
      close_scope();
      continue;
    }
    Instruction instruction;
    if (in_.accept("@")) parse_guard(instruction);
    const std::string_view word = in_.expect(Token::name, "an instruction");
    instruction.line = in_.line();
    if (!instruction.guarded && in_.accept(":")) {
      parse_label(word);
    } else {
      parse_instruction(instruction, word);
    }
  }
}

void Parser::parse_guard(Instruction& instruction) {
  std::vector<Atom> guard;
  parse_atoms(guard);
  if (const std::string mismatch = bind_value(guard[0], *find_type("pred"), "!", instruction); !mismatch.empty())
    in_.error("the guard " + mismatch);
  instruction.guard = instruction.operands[0];
  instruction.operands.clear();
  instruction.guarded = true;
}

void Parser::parse_branch_targets(std::string_view name) {
  std::vector<std::string_view>& labels = scopes_.back().label_lists[name];
  do {
    const std::string_view label = in_.expect(Token::name, "a label");
    if (!in_.accept("<")) {
      labels.push_back(label);
      continue;
    }
    const std::size_t count = in_.count("a count of labels", limits::symbols - spelled_labels_.size());
    for (std::size_t index = 0; index < count; ++index)
      labels.push_back(spelled_labels_.emplace_back(cat(label, index)));
    in_.expect(">");
  } while (in_.accept(","));
  in_.expect(";");
}

void Parser::parse_label(std::string_view name) {
  if (in_.accept(".callprototype") || in_.accept(".calltargets")) {
    // An indirect call is checked against the function that it reaches, when it runs.
    in_.skip_past(";");
    declare(name, {});
  } else if (in_.accept(".branchtargets")) {
    parse_branch_targets(name);
  } else if (!scopes_.back().labels.emplace(name, program_.code.size()).second) {
    in_.error("the label " + in_quotes(name) + " is defined twice");
  }
}

void Parser::parse_instruction(Instruction& instruction, std::string_view opcode) {
  std::string& name = instruction_name_;
  name = opcode;
  while (in_.peek().kind == Token::dotted) name += in_.next().spelling;
  const Decoded& decoded = decode(name);
  const auto& [spelling, forms, refusal] = decoded;
  if (!refusal.empty()) in_.error(refusal);
  set_spelling(instruction, *spelling);
  instruction.used_bytes = std::exchange(used_bytes_, ~u32{0});
  if (name == "call" || name == "call.uni") {
    parse_call(instruction);
    return emit(std::move(instruction));
  }
  const bool is_video = opcode[0] == 'v' && opcode != "vote";
  if (forms.empty() || (is_video && has_selector(in_.peek(), program_.source))) {
    in_.skip_past(";");
    instruction.run = run_not_simulated;
    return emit(std::move(instruction));
  }
  emit_bound(instruction, decoded, parse_operands());
}

Atom Parser::emit_computed(const std::string& name, std::initializer_list<Atom> sources) {
  const Type& type = *find_type("b64");
  const Atom result{.kind = Atom::in_register, .operand = new_register(type), .type = &type};
  std::vector<ParsedOperand> operands{{ParsedOperand::single, {result}, {}}};
  for (const Atom& source : sources) operands.push_back({ParsedOperand::single, {source}, {}});

  const Decoded& decoded = decode(name);
  Instruction instruction;
  set_spelling(instruction, *decoded.spelling);
  instruction.line = in_.line();
  emit_bound(instruction, decoded, operands);
  return result;
}

void Parser::emit_bound(const Instruction& instruction, const Decoded& decoded,
                        std::span<const ParsedOperand> operands) {
  std::string mismatch;
  for (const Form* form : decoded.forms) {
    Instruction bound = instruction;
    bound.run = form->run;
    bound.flow = form->flow;
    std::string why = bind(*form, *decoded.spelling, operands, bound);
    if (why.empty() && form->decode) why = form->decode(bound, program_);
    if (why.empty()) return emit(std::move(bound));
    if (mismatch.empty()) mismatch = why;
  }
  refuse(instruction.line, cat(in_quotes(decoded.spelling->name), ": ", mismatch));
}

std::vector<Place> Parser::parse_call_list(bool written) {
  std::vector<Atom> atoms;
  in_.expect("(");
  for (bool more = !in_.at(")"); more; more = in_.accept(",")) parse_atoms(atoms);
  in_.expect(")");
  std::vector<Place> places;
  for (const Atom& atom : atoms) {
    if (atom.kind == Atom::address_of && atom.space == Space::parameter && atom.operand.bank == Bank::registers) {
      places.push_back({false, atom.operand, std::max<std::size_t>(atom.size, 1)});
    } else if (atom.kind == Atom::in_register) {
      places.push_back({true, atom.operand, std::max(atom.type->bytes(), 1U)});
    } else if (atom.kind == Atom::constant && !written) {
      places.push_back({true, constant_operand(atom.value.bits), 0});
    } else {
      in_.error(in_quotes(atom.spelling) + " is not a register or a .param of this function");
    }
  }
  return places;
}

void Parser::parse_call(Instruction& instruction) {
  CallSite& call = program_.calls.emplace_back();
  if (in_.at("(")) {
    call.results = parse_call_list(true);
    in_.expect(",");
  }
  std::size_t member = 0;
  const std::string_view name = in_.expect(Token::name, "a function");
  Name* callee = find_name(name, member);
  if (!callee || (callee->kind != Name::function && callee->kind != Name::registers))
    in_.error("undeclared function " + in_quotes(name));
  bool more = in_.accept(",");
  if (more && in_.at("(")) {
    call.arguments = parse_call_list(false);
    more = in_.accept(",");
  }
  const bool is_indirect = callee->kind == Name::registers;
  std::size_t unused = 0;
  if (more != is_indirect || (is_indirect && !find_name(in_.expect(Token::name, "a prototype"), unused)))
    in_.error("an indirect call, and no other, ends with a declared prototype");
  in_.expect(";");
  instruction.run = run_call;
  instruction.flow = Flow::decides;
  instruction.call = &call;
  if (is_indirect) {
    instruction.operands = {register_operand(*callee, member)};
    function_->calls_indirectly = true;
    return;
  }
  const Function& function = program_.functions[callee->index];
  if (function.is_kernel || !call.fits(function))
    refuse(instruction.line, "the call does not match the declaration of " + in_quotes(name));
  call.callee = callee->index;
  function_->callees.insert(callee->index);
}

}  // namespace cushim::ptx
