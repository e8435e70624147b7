#include "ptx/types.hpp"

namespace cushim::ptx {

const Type* find_type(std::string_view name) {
  using enum Type::Kind;
  // clang-format off
  static constexpr Type all_types[] = {
      {"b8", untyped, 8}, {"b16", untyped, 16}, {"b32", untyped, 32}, {"b64", untyped, 64}, {"b128", untyped, 128},
      {"u8", unsigned_int, 8}, {"u16", unsigned_int, 16}, {"u32", unsigned_int, 32}, {"u64", unsigned_int, 64},
      {"s8", signed_int, 8}, {"s16", signed_int, 16}, {"s32", signed_int, 32}, {"s64", signed_int, 64},
      {"u16x2", unsigned_int, 32, {}, 2}, {"s16x2", signed_int, 32, {}, 2}, {"pred", predicate, 1},
      {"f16", floating, 16, sim::f16_format}, {"f16x2", floating, 32, sim::f16_format, 2},
      {"bf16", floating, 16, sim::bf16_format}, {"bf16x2", floating, 32, sim::bf16_format, 2},
      {"e4m3x2", floating, 16, sim::e4m3_format, 2}, {"e5m2x2", floating, 16, sim::e5m2_format, 2},
      {"e2m1x2", floating, 8, {2, 1}, 2}, {"e2m3x2", floating, 16, {2, 3}, 2}, {"e3m2x2", floating, 16, {3, 2}, 2},
      {"ue8m0x2", floating, 16, {8, 0}, 2}, {"f32x2", floating, 64, sim::f32_format, 2},
      {"tf32", floating, 32, sim::tf32_format}, {"f32", floating, 32, sim::f32_format}, {"f64", floating, 64, sim::f64_format},
  };
  // clang-format on
  for (const Type& type : all_types) {
    if (type.name == name) return &type;
  }
  return nullptr;
}

}  // namespace cushim::ptx
