// Lists that the patterns share, and the words that need the same version and target wherever they stand.
#include "ptx/isa/syntax.hpp"

namespace cushim::ptx::isa {

// clang-format off
const std::map<std::string_view, std::string_view>& word_lists() {
  static const auto& lists = *new std::map<std::string_view, std::string_view>{
      // The matcher's own: the three kinds of word that keep their order, and the modifiers that may be repeated.
      {"type", "$scalar|b128|pred|f16|f16x2|bf16|bf16x2|tf32|f32x2|u16x2|s16x2|b1|b2|b4|u2|s2|u4|s4|$f8f6f4|$f8x2|$f6x2|e2m1x2|"
               "e4m3x4|e5m2x4|e2m3x4|e3m2x4|e2m1x4|ue8m0|ue8m0x2|ue4m3|b1024"},
      {"space", "const|global|local|$param|$shared|shared::cluster"},
      {"layout", "row|col"},
      {"flag", "sat|approx|full|sync|uni|relu|satfinite|cc|NaN|abs|trans|shiftamt"},

      {"int", "$unsigned|$signed"},
      {"unsigned", "u16|u32|u64"},
      {"signed", "s16|s32|s64"},
      {"long", "u32|u64|s32|s64"},
      {"word", "u32|s32"},
      {"bits", "b16|b32|b64"},
      {"anyint", "u8|s8|$int"},
      {"scalar", "$narrow|$32bit|$64bit"},
      {"narrow", "b8|u8|s8|b16|u16|s16"},
      {"32bit", "b32|u32|s32|f32"},
      {"64bit", "b64|u64|s64|f64"},
      {"movable", "$bits|$int|f32|f64"},
      {"int16", "b16|u16|s16"},
      {"int32", "b32|u32|s32"},
      {"int64", "b64|u64|s64"},
      {"half", "f16|f16x2"},
      {"bfloat", "bf16|bf16x2"},
      {"float", "$half|$bfloat|f32|f32x2|f64"},
      {"f8", "e4m3|e5m2"},
      {"f8f6f4", "$f8|e3m2|e2m3|e2m1"},
      {"f8x2", "e4m3x2|e5m2x2"},
      {"f6x2", "e2m3x2|e3m2x2"},

      {"round", "rn|rz|rm|rp"},
      {"whole", "rni|rzi|rmi|rpi"},
      {"logic", "and|or|xor"},
      {"order", "eq|ne|lt|le|gt|ge"},
      {"unsigned_order", "$order|lo|ls|hi|hs"},
      {"float_order", "$order|equ|neu|ltu|leu|gtu|geu|num|nan"},

      {"shared", "shared|shared::cta"},
      {"any_shared", "$shared|shared::cluster"},
      {"param", "param|param::entry|param::func"},
      {"scope", "cta|cluster|gpu|sys"},
      {"semantics", "relaxed|acquire|release|acq_rel"},
      {"L1", "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate"},
      {"L2", "L2::evict_normal|L2::evict_first|L2::evict_last"},
      {"prefetch", "L2::64B|L2::128B|L2::256B"},
      {"rank", "1d|2d|3d|4d|5d"},
      {"cta_group", "cta_group::1|cta_group::2"},
      {"sparse", "sp|sp::ordered_metadata"},
      {"repeat", "x1|x2|x4|x8|x16|x32|x64|x128"},
      {"collect_a", "collector::a::fill|collector::a::use|collector::a::lastuse|collector::a::discard"},
      {"collect_b", "collector::b0::fill|collector::b0::use|collector::b0::lastuse|collector::b0::discard|"
                    "collector::b1::fill|collector::b1::use|collector::b1::lastuse|collector::b1::discard|"
                    "collector::b2::fill|collector::b2::use|collector::b2::lastuse|collector::b2::discard|"
                    "collector::b3::fill|collector::b3::use|collector::b3::lastuse|collector::b3::discard"},
      {"im2col", "im2col|im2col::w|im2col::w::128"},
      {"flat", "1d|2d|3d|a1d|a2d"},
      {"multimem", "multimem.ld_reduce|multimem.st|multimem.red"},
      {"wmma16", "m16n16k16|m8n32k16|m32n8k16"},
  };
  return lists;
}

std::span<const Feature> features() {
  static constexpr Feature all[] = {
      // Modifiers and types.
      {".bf16|.bf16x2|.tf32", {70, "80"}},
      {".b128", {83, "70"}},
      {".weak|.relaxed|.acquire|.release|.acq_rel|.sc", {60, "70"}},
      {".mmio", {82, "70"}},
      {".cluster|.shared::cluster", {78, "90"}},
      {".2dms|.a2dms", {32}},
      {".array_size|.num_mipmap_levels|.num_samples", {41}},
      {".param::entry|.param::func", {83}},
      {".L1::evict_normal|.L1::evict_unchanged|.L1::evict_first|.L1::evict_last|.L1::no_allocate", {74, "70"}},
      {".L2::64B|.L2::128B", {74, "75"}},
      {".L2::256B|.L2::cache_hint", {74, "80"}},
      {".NaN|.relu", {70, "80"}},
      {".xorsign", {72, "86"}},
      {".oob", {81, "90"}},
      {".m8n32k16|.m32n8k16", {61, "70"}},
      {".sp", {71, "80"}},
      {".sp::ordered_metadata", {85, "80"}},
      {".cta_group::1|.cta_group::2|.im2col::w::128", {86, datacenter_blackwell}},
      {".im2col::w", {86, "100"}},
      {".block16|.block32", {88}},

      // Directives.
      {".alias", {63, "30"}},
      {".noreturn", {64, "30"}},
      {".branchtargets", {60, "30"}},
      {".common", {50}},
      {".managed", {40, "30"}},
      {".unified", {80, "90"}},
      {".explicitcluster|.reqnctapercluster|.maxclusterrank", {78, "90"}},
      {".blocksareclusters", {90, "90"}},
      {".abi_preserve|.abi_preserve_control", {90, "80"}},

      // Special registers.
      {"%clusterid|%nclusterid|%cluster_ctaid|%cluster_nctaid|%cluster_ctarank|%cluster_nctarank|%is_explicit_cluster", {78, "90"}},
      {"%aggr_smem_size", {81, "90"}},
      {"%reserved_smem_offset_begin|%reserved_smem_offset_end|%reserved_smem_offset_cap|%reserved_smem_offset_0|"
       "%reserved_smem_offset_1", {76, "80"}},
      {"%current_graph_exec", {80, "50"}},
      {"%dynamic_smem_size|%total_smem_size", {41}},
      {"%clock_hi", {50}},
      {"%globaltimer|%globaltimer_lo|%globaltimer_hi", {31, "30"}},
  };
  return all;
}

std::span<const std::string_view> conflicts() {
  static constexpr std::string_view all[] = {
      "ld|st|ldu|mov v2|v4|v8 b128|pred *",
      "ld|st v8 $64bit *",
      "ld|st v8 $32bit const|local|$param|$any_shared *",
      "ld|st v4 $64bit const|local|$param|$any_shared *",
      "ld|st $L2 $32bit !v8 *",
      "ld|st $L2 $64bit !v4 *",
      "ld|st $L2 $narrow|b128 *",
      "ldu|mov|st.async|suld.b|sust.b v4 $64bit *",
      "atom|red L2::cache_hint $any_shared *",
      "red acquire|acq_rel *",
      "mbarrier.arrive|mbarrier.arrive_drop cluster noComplete *",
      "cp.async.bulk.tensor|cp.async.bulk.prefetch.tensor|cp.reduce.async.bulk.tensor 1d|2d $im2col|im2col_no_offs *",
      "tcgen05.mma ashift collector::a::fill|collector::a::use *",
      "tcgen05.ld|tcgen05.st 16x128b|16x256b x128 *",
      "tcgen05.ld|tcgen05.st 16x256b x64 *",
      "wgmma.mma_async s32 m64n40k32|m64n56k32|m64n40k64|m64n56k64|m64n40k256|m64n56k256 *",
      "$multimem $scope !$semantics *",
      "$multimem $semantics !$scope *",
      "$multimem f16|bf16|$f8x2 !v2|v4|v8 *",
      "$multimem $f8 !v4|v8 *",
      "$multimem v2|v4|v8 f64 *",
      "$multimem v8 f32|f16x2|bf16x2|e4m3x4|e5m2x4 *",
      "multimem.ld_reduce|multimem.red min|max acc::f16|f32|f64 *",
      "multimem.ld_reduce release|acq_rel *",
      "multimem.red min|max $half|$bfloat !v2|v4|v8 *",
      "multimem.red weak|acquire|acq_rel *",
  };
  return all;
}

std::span<const Syntax> combinations() {
  static constexpr Syntax all[] = {
      {"ld|st|atom|red|cvta|cvta.to|isspacep|ldmatrix|cp.async.mbarrier.arrive shared::cta *", {78}},
      {"mbarrier.init|mbarrier.inval|mbarrier.arrive|mbarrier.arrive_drop|mbarrier.test_wait shared::cta *", {78}},
      {"wmma.load.a|wmma.load.b|wmma.load.c|wmma.store.d shared::cta *", {78}},
      {"ld|st v8 $32bit *", {88, "100"}},
      {"mbarrier.arrive|mbarrier.arrive_drop|mbarrier.test_wait|mbarrier.try_wait relaxed *", {86}},
      {"tcgen05.mma sp kind::mxf4|kind::mxf4nvf4 *", {86, "100a 101a 103a 110a"}},
      {"tcgen05.mma scale_vec::1X|scale_vec::2X|scale_vec::4X *", {86, "100a 101a 103a 110a"}},
      {"tcgen05.mma block_scale !scale_vec::1X|scale_vec::2X|scale_vec::4X *", {88}},
      {"multimem.ld_reduce|multimem.st $f8|$f8x2|e4m3x4|e5m2x4 *", {86, "100f 101f 110f 120a 121a"}},
      {"wmma.load.a|wmma.load.b|wmma.load.c|wmma.store.d|wmma.mma aligned *", {63}},
      {"cp.async.bulk.tensor im2col::w shared::cluster *", {86, datacenter_blackwell}},
      {"cp.async.bulk.prefetch.tensor im2col::w *", {86, datacenter_blackwell}},
      {"tex grad cube|acube *", {43}},
      {"ld|st v4 $64bit *", {88, "100"}},
      {"ld|st|atom sys b128 *", {84}},
      {"tex f16|f16x2 *", {42, "53"}},
      {"atom|red cta|gpu|sys *", {50, "60"}},
      {"atom|red $logic|min|max b64|u64|s64 *", {31, "32"}},
  };
  return all;
}
// clang-format on

}  // namespace cushim::ptx::isa
