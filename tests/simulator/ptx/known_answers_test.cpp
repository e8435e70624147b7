// The instructions that the recorded answers leave out.
#include "simulator/ptx/small_kernel.hpp"

namespace {

struct KnownAnswer {
  const char* code;  ///< leaves its result in %r0
  std::uint32_t answer;
};

void check_answers(int sm, std::initializer_list<KnownAnswer> answers) {
  for (const auto& [code, answer] : answers) {
    SmallKernel kernel{cat(code, "st.u32 [%out], %r0;")};
    kernel.target.sm = sm;
    CHECK_MESSAGE(kernel.words(1) == Words{answer}, std::string(code));
  }
}

}  // namespace

TEST_CASE("packed integers are added, compared and narrowed") {
  const std::string operands = "%r0, 0x7f8001ff, 0x0180ff02, 5;";
  const std::pair<const char*, std::uint32_t> video[] = {
      {"vabsdiff4.u32.u32.u32", 0x7e00fefd}, {"vabsdiff4.u32.u32.u32.add", 5 + 0x7e + 0xfe + 0xfd},
      {"vabsdiff2.s32.s32.s32", 0x7e0002fd}, {"vadd4.s32.s32.s32.sat", 0x7f800001},
      {"vsub4.u32.u32.u32.sat", 0x7e0000fd}, {"vsub2.s32.s32.s32.add", 5 + 0x7e00 + 0x2fd},
      {"vavrg4.s32.s32.s32", 0x40800001},    {"vmin4.s32.s32.s32", 0x0180ffff},
      {"vmax2.u32.u32.u32", 0x7f80ff02},     {"vset4.s32.s32.ge", 0x01010100}};
  for (const auto& [name, answer] : video) check_answers(90, {{cat(name, " ", operands).c_str(), answer}});
  check_answers(90, {{"cvt.pack.sat.s4.s32.b32 %r0, -9, 3, 0x123;", 0x12383},
                     {"cvt.pack.sat.u2.s32.b32 %r0, 7, -1, 0x123;", 0x123c},
                     {"mov.b16 %h0, 0xc3c0; cvt.rzi.s8.bf16 %h1, %h0; cvt.s32.s16 %r0, %h1;", 0xffffff80},
                     {"mov.b16 %h0, 0xff; cvt.rn.bf16.s8 %h1, %h0; cvt.u32.u16 %r0, %h1;", 0xbf80}});
}

TEST_CASE("Blackwell's arithmetic takes pairs, three operands and mixed precision") {
  check_answers(
      100, {{"mov.b64 %d0, 0x4040000040000000; fma.rn.f32x2 %d1, %d0, %d0, %d0; mov.b64 {_, %r0}, %d1;", 0x41400000},
            {"mov.b64 %d0, 0x4040000040000000; mul.f32x2 %d1, %d0, %d0; mov.b64 {%r0, _}, %d1;", 0x40800000},
            {"max.f32 %r0, 1.0, 0f7fffffff, 2.0;", 0x40000000},
            {"max.NaN.f32 %r0, 1.0, 2.0, 0f7fffffff;", 0x7fffffff},
            {"min.abs.f32 %r0, -4.0, -2.0, 3.0;", 0x40000000},
            {"mov.b16 %h0, 0x4000; fma.rn.f32.f16 %r0, %h0, %h0, 1.0;", 0x40a00000},
            {"mov.b16 %h0, 0x3f80; sub.f32.bf16 %r0, %h0, 3.0;", 0xc0000000}});
}

TEST_CASE("floats of four and six bits round to even and saturate, and scales are powers of two") {
  const std::string nibbles = "cvt.rn.f16x2.e2m1x2 %r0, %c;";
  check_answers(100, {{("cvt.rn.satfinite.e2m1x2.f32 %c, 2.5, -99.0;" + nibbles).c_str(), 0x4000c600},
                      {("cvt.rn.satfinite.relu.e2m1x2.f32 %c, 0.75, -1.0;" + nibbles).c_str(), 0x3c000000},
                      {"cvt.rn.satfinite.e2m3x2.f32 %h0, 0f7fffffff, -0.125; cvt.u32.u16 %r0, %h0;", 0x1f21},
                      {"mov.b16 %h0, 0x1f01; cvt.rn.f16x2.e3m2x2 %r0, %h0;", 0x4f002c00},
                      {"cvt.rp.satfinite.ue8m0x2.f32 %h0, 3.0, 0f7f800000; cvt.u32.u16 %r0, %h0;", 0x81fe},
                      {"mov.b16 %h0, 0x8000; cvt.rn.bf16x2.ue8m0x2 %r0, %h0;", 0x40000040}});
}
