// A multiply and an add are fused where ptxas 13.0 fuses them for sm_90, as its machine code shows.
#include "simulator/ptx/small_kernel.hpp"

namespace {

// x is 1 + 2^-12, and y is its square rounded to a float. So x * x - y is 2^-24 if it is fused, and otherwise 0.
constexpr std::uint32_t fused = 0x33800000, fused_negative = 0xb3800000, unfused = 0;

std::uint32_t result_of(const std::string& statements) {
  INFO(statements);
  const std::string body = cat(".reg .f32 x, y, minus_y, t, u, r; setp.eq.u32 %p0, %t, 0;",
                               "mov.f32 x, 0f3F800800; mov.f32 y, 0f3F801000; mov.f32 minus_y, 0fBF801000;", statements,
                               "st.f32 [%out], r;");
  return SmallKernel{.body = body, .block = 1, .tracks = true}.words(1)[0];
}

}  // namespace

TEST_CASE("a product whose only uses are additions is fused with each") {
  for (const char* statements : {
           "mul.f32 t, x, x; sub.f32 r, t, y;",
           "mul.f32 t, x, x; add.f32 r, minus_y, t;",
           "mul.ftz.f32 t, x, x; sub.ftz.sat.f32 r, t, y;",
           "mul.f32 t, x, x; sub.f32 u, y, t; sub.f32 r, t, y; st.f32 [%out+4], u;",
           "mul.f32 t, x, x; mov.b32 u, t; bar.sync 0; sub.f32 r, u, y;",
           "mul.f32 t, x, x; neg.f32 u, t; sub.f32 r, minus_y, u;",
           "mul.f32 t, x, x; mov.f32 r, y; @%p0 sub.f32 r, t, y;",
           "mul.f32 x, x, x; sub.f32 r, x, y;",
           "mul.f32 t, x, x; mov.f32 x, y; sub.f32 r, t, x;",
           "bra A; B: mul.f32 t, x, x; sub.f32 r, t, y; bra C; A: mul.f32 t, y, y; sub.f32 r, t, x; bra B; C:",
       }) {
    CHECK(result_of(statements) == fused);
  }
  CHECK(result_of("mul.f32 t, x, x; sub.f32 r, y, t;") == fused_negative);
}

TEST_CASE("any other product is rounded") {
  for (const char* statements : {
           "mul.rn.f32 t, x, x; sub.f32 r, t, y;",
           "mul.f32 t, x, x; sub.rn.f32 r, t, y;",
           "mul.ftz.f32 t, x, x; sub.f32 r, t, y;",
           "mul.f32 t, x, x; sub.f32 r, t, y; st.f32 [%out+4], t;",
           "mul.f32 t, x, x; abs.f32 u, t; sub.f32 r, u, y;",
           "mul.f32 t, x, x; sub.f32 r, t, t;",
           "mov.f32 t, x; @%p0 mul.f32 t, x, x; sub.f32 r, t, y;",
           "mul.f32 t, x, x; @!%p0 mov.f32 t, x; sub.f32 r, t, y;",
           "mul.f32 t, x, x; @%p0 bra L; bar.sync 0; L: sub.f32 r, t, y;",
           "mul.f32 t, x, x; sub.f32 r, t, y; @!%p0 bra L; st.f32 [%out+4], t; L:",
       }) {
    CHECK(result_of(statements) == unfused);
  }
}

TEST_CASE("of two products that are added, the one with fewer uses is fused, or else the first") {
  const std::string products = "mul.f32 t, x, x; mul.f32 u, x, x;";
  CHECK(result_of(products + "sub.f32 r, t, u;") == fused);
  CHECK(result_of(products + "sub.f32 r, u, t;") == fused);
  CHECK(result_of(products + "sub.f32 r, t, u; add.f32 y, y, t; st.f32 [%out+4], y;") == fused_negative);
}

TEST_CASE("doubles and pairs of halves are fused too") {
  const char* doubles = R"(mov.b64 %d0, 0x3ff0000002000000; mov.b64 %d1, 0x3ff0000004000000;
    mul.f64 %d2, %d0, %d0; sub.f64 %d2, %d2, %d1; st.b64 [%out], %d2;)";
  CHECK(SmallKernel{.body = doubles, .block = 1}.words(2) == Words{0, 0x3c900000});  // 2^-54
  const char* halves = R"(mov.b32 %r0, 0x3c103c10; mov.b32 %r1, 0x3c203c20;
    mul.f16x2 %r2, %r0, %r0; sub.f16x2 %r2, %r1, %r2; st.b32 [%out], %r2;)";
  CHECK(SmallKernel{.body = halves, .block = 1}.words(1) == Words{0x8c008c00});  // -2^-12
}
