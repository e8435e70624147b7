// What the parser accepts and refuses, and that ptxas agrees.
#include <random>

#include "simulator/ptx/bare_device.hpp"
#include "support/children.hpp"

namespace {

const std::string module_header = ".version 8.0\n.target sm_80\n.address_size 64\n";

/// The statement is on line 7.
std::string in_kernel(const std::string& statement) {
  return module_header +
         ".shared .b32 s[4]; .func (.param .b32 r) f(.param .b32 a) { ret; }\n.entry k(.param .u64 p) {\n" +
         ".reg .pred %p<2>; .reg .b16 %h; .reg .b32 %r<3>; .reg .s32 %i; .reg .b64 %d; .reg .f32 %f; .reg .f64 %g; "
         ".reg .v2 .f32 %v;\n" +
         statement + "\n}\n";
}

struct Sample {
  std::string ptx;
  std::string complaint;  ///< part of the log; empty for a good module
};

std::vector<Sample> corpus() {
  std::vector<Sample> samples;
  for (const char* good :
       {"add.s32 %r0, %i, -(1 + 2) * 0x10;",
        "mov.f32 %f, 1.5e-3; mov.f64 %g, 0d3FF0000000000000; mov.b32 %r0, 0f3F800000;",
        "@!%p1 bra L; { .reg .b32 %r0; L2: mov.b32 %r0, 1; bra L; } L: ret;",
        "ld.shared.v2.f32 %v, [s+8]; mov.f32 %f, %v.y;", "mov.b64 {%r0, _}, %d; mov.b32 %r0, {%h, %h};",
        "ld.param.u8 %r0, [p+1]; st.global.u8 [%d+-1], %r0;", "cvt.u64.u32 %d, %tid.x;",
        "{ .param .b32 a; .param .b32 r; st.param.b32 [a], 1; call.uni (r), f, (a); }",
        "T: .branchtargets A, B; brx.idx %r0, T; A: B: ret;",
        "setp.lt.and.f32 %p0|%p1, %f, 0f00000000, !%p0; /* a comment */", ".pragma \"nounroll\"; bar.sync 0;",
        "mov.u32 %r0, s + 4;", "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%g, %g}, {%g}, {%g}, {%g, %g};"}) {
    samples.push_back({in_kernel(good), ""});
  }
  const std::pair<const char*, const char*> bad[] = {{"ad.s32 %r0, %r1, %r2;", "unknown instruction 'ad.s32'"},
                                                     {"add.s32 %r0, %r1, %r3;", "undeclared register '%r3'"},
                                                     {"bra nowhere;", "undeclared label"},
                                                     {"add.s32 %r0, %r1;", "takes 3 operand(s)"},
                                                     {"add.s32 %r0, %r1, %d;", "a .b64, where a .s32"},
                                                     {"add.f32 %f, %f, %i;", "a .s32, where a .f32"},
                                                     {"add.u32 %r0, %f, 1;", "a .f32"},
                                                     {"mov.f32 %f, 1;", "not a .f32"},
                                                     {"add.s32 %r0, %r0, 1.5;", "not a .s32"},
                                                     {"add.s32 1, %r0, %r0;", "must be a register"},
                                                     {"mul.s32 %r0, %r0, 2;", "lacks one"},
                                                     {"div.f32 %f, %f, %f;", "lacks one"},
                                                     {"cvt.f32.s32 %f, %i;", "lacks one"},
                                                     {"cvt.rn.f64.f32 %g, %f;", "does not take"},
                                                     {"and.u32 %r0, %r0, 1;", "does not take"},
                                                     {"add.u8 %h, %h, 1;", "does not take"},
                                                     {"setp.lt.b32 %p0, %r0, 1;", "does not take"},
                                                     {"@%r0 ret;", "the guard"},
                                                     {"add.u32 %r0, %tid.x, 1;", "special register"},
                                                     {"ld.global.f32 %f, %d;", "in brackets"},
                                                     {"ld.global.b32 %r0, [s];", "another state space"},
                                                     {"ld.global.v2.f32 %f, [%d];", "must be 2 value(s)"},
                                                     {"ld.global.b64 %r0, [%d];", "a .b32"},
                                                     {"add.bf16 %h, %h, %h;", "sm_90"},
                                                     {"L: L: ret;", "defined twice"},
                                                     {".reg .b32 %i;", "declared twice"},
                                                     {"call g;", "undeclared function"},
                                                     {"call f;", "does not match"},
                                                     {"mov.u32 %r0 1;", "expected ';'"},
                                                     {"// caf\xc3\xa9", "ASCII"},
                                                     {"mov.u32 %r0, 09x;", "not a number"},
                                                     {".local .align 3 .b8 x[4];", "power of two"}};
  for (const auto& [statement, complaint] : bad) samples.push_back({in_kernel(statement), cat("line 7;|", complaint)});
  samples.push_back({".version 7.0\n.target sm_90\n.address_size 64\n.entry k() { ret; }", "line 2;|has no target"});
  samples.push_back({".version 8.7\n.target sm_120\n.address_size 64\n.entry k() { ret; }", "line 2;|does not run"});
  for (const char* target : {"sm_10", "sm_11", "sm_12", "sm_13"})
    samples.push_back({cat(".version 8.0\n.target ", target, "\n.address_size 64\n.entry k() { ret; }"), ""});
  samples.push_back({module_header + ".entry k() .noreturn { trap; }", "line 4;|cannot be .noreturn"});
  samples.push_back({".version 99.0\n.target sm_80\n", "line 1;|unsupported .version"});
  samples.push_back({module_header + ".entry k() { ret;", "line 4;|found the end"});
  samples.push_back({module_header + ".extern .func g();\n.entry k() { call g; }", "line 4;|unresolved function"});
  samples.push_back({module_header + ".entry k() { .shared .b8 big[49153]; st.volatile.shared.b8 [big], 1; }",
                     "line 4;|static shared memory"});
  return samples;
}

std::string log_of(const std::string& text) {
  const auto parsed = ptx::Module::parse(text, {});
  return parsed.index() == 0 ? "" : std::get<ptx::LoadError>(parsed).log();
}

}  // namespace

TEST_CASE("good modules load, and bad ones are refused with a line and a cause") {
  for (const Sample& sample : corpus()) {
    INFO(sample.ptx);
    if (sample.complaint.empty())
      CHECK(log_of(sample.ptx) == "");  // NOLINT(readability-container-size-empty): shows the log
    for (const std::string& part : split(sample.complaint, "|")) CHECK_HAS(log_of(sample.ptx), part);
  }
}

TEST_CASE("ptxas agrees on which modules are good") {
  const std::string ptxas = built("PTXAS");
  for (const Sample& sample : corpus()) {
    write_bytes("sample.ptx", sample.ptx);
    CHECK_MESSAGE(
        run_program({ptxas, "-arch=sm_90", "sample.ptx"}).ends_with("[exit status 0]") == sample.complaint.empty(),
        sample.ptx);
  }
}

TEST_CASE("each nameless parameter is one of its own, whatever kind came before it") {
  for (const char* parameters : {".param .b8 _[16], .reg .b32 _", ".reg .b32 _, .param .b8 _[16], .reg .b64 _"}) {
    const std::string log = log_of(cat(module_header, ".func g(", parameters, ") { ret; }"));
    CHECK_MESSAGE(log.empty(), log);
  }
}

TEST_CASE("input past a limit is refused") {
  CHECK_HAS(log_of(in_kernel(std::string(100000, '{'))), "nested 64 deep");
  CHECK_HAS(log_of(in_kernel("mov.u32 %r0, " + std::string(100000, '('))), "nested more than 64");
  CHECK_HAS(log_of(in_kernel(".reg .b32 %x<99999999999>;")), "count of registers");
  CHECK_HAS(log_of(in_kernel(".local .b8 x[1000000];")), "local memory may take");
  CHECK_HAS(log_of(module_header + ".global .b64 x[1000000][1000000];"), "a variable may take");
  CHECK_HAS(log_of(std::string((256 << 20) + 1, ' ')), "a module may have");
}

TEST_CASE("damaged modules are refused or run, and never harm the host") {
  std::mt19937 random(11);
  const std::vector<Sample> samples = corpus();
  int accepted = 0;
  for (int round = 0; round < 4000; ++round) {
    std::string text = samples[random() % 13].ptx;
    const std::string donor = samples[random() % 40].ptx;
    const auto anywhere = [&](const std::string& in) { return in.size() - 1 - random() % 90; };
    const std::size_t at = anywhere(text), from = anywhere(donor), removed = random() % 4;
    text.replace(at, removed, donor.substr(from, random() % 4));
    const auto parsed = ptx::Module::parse(text, {});
    const auto* module = std::get_if<ptx::Module>(&parsed);
    if (!module) continue;
    ++accepted;
    BareDevice device;
    if (const auto fault = device.run(*module, {device.allocate(64)}, 1, 33, 1000))
      REQUIRE(fault->message.starts_with("kernel k"));
  }
  CHECK(accepted > 100);
}
