// Textures, surfaces and the video instructions.
#include "ptx/isa/syntax.hpp"

namespace cushim::ptx::isa {

// clang-format off
std::span<const Syntax> texture_and_video_syntax() {
  static constexpr Syntax rows[] = {
      {"tex {base|level|grad} $flat v4 $word|f16|f32 s32|f32"},
      {"tex {base|level|grad} $flat v2 f16x2 s32|f32"},
      {"tex {base|level|grad} cube|acube v4 $word|f16|f32 f32"},
      {"tex {base|level|grad} cube|acube v2 f16x2 f32"},
      {"tex {base} 2dms|a2dms v4 $word|f16|f32 s32"},
      {"tex {base} 2dms|a2dms v2 f16x2 s32"},
      {"tld4 r|g|b|a 2d v4 $word|f32 f32"},
      {"tld4 r|g|b|a a2d|cube|acube v4 $word|f32 f32", {43, "30"}},
      {"txq|suq width|height|depth|channel_data_type|channel_order|array_size b32"},
      {"txq normalized_coords|num_mipmap_levels|num_samples|force_unnormalized_coords|filter_mode|addr_mode_0|addr_mode_1|addr_mode_2 b32"},
      {"txq level width|height|depth b32", {43, "30"}},
      {"suq memory_layout b32", {42}},
      {"istypep texref|samplerref|surfref", {40, "30"}},
      {"suld.b $flat {ca|cg|cs|cv} {v2|v4} b8|$bits trap|clamp|zero"},
      {"sust.b $flat {wb|cg|cs|wt} {v2|v4} b8|$bits trap|clamp|zero"},
      {"sust.p 1d|2d|3d {wb|cg|cs|wt} {v2|v4} b32 trap|clamp|zero"},
      {"sured.b add 1d|2d|3d $word|u64 trap|clamp|zero"},
      {"sured.b min|max 1d|2d|3d $word trap|clamp|zero"},
      {"sured.b min|max 1d|2d|3d u64|s64 trap|clamp|zero", {81, "50"}},
      {"sured.b and|or 1d|2d|3d b32 trap|clamp|zero"},
      {"sured.p add|min|max|and|or 1d|2d|3d b32 trap|clamp|zero"},
      {"sured.p min|max 1d|2d|3d b64 trap|clamp|zero", {81, "50"}},

      {"vadd|vsub|vabsdiff|vmin|vmax $word $word $word {sat} {add|min|max}"},
      {"vshl|vshr $word $word u32 {sat} clamp|wrap {add|min|max}"},
      {"vmad $word $word $word {po} {sat} {shr7|shr15}"},
      {"vset $word $word $order {add|min|max}"},
      {"vadd2|vsub2|vavrg2|vabsdiff2|vmin2|vmax2 $word $word $word {sat|add}", {30, "30"}},
      {"vadd4|vsub4|vavrg4|vabsdiff4|vmin4|vmax4 $word $word $word {sat|add}", {30, "30"}},
      {"vset2|vset4 $word $word $order {add}", {30, "30"}},
  };
  return rows;
}
// clang-format on

}  // namespace cushim::ptx::isa
