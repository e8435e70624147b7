// Loads, stores, atomics and copies.
#include "ptx/isa/syntax.hpp"

namespace cushim::ptx::isa {

// clang-format off
std::span<const Syntax> memory_syntax() {
  static constexpr Syntax rows[] = {
      {"ld {weak} {$space} {ca|cg|cs|lu|cv} {v2|v4|v8} $scalar|b128"},
      {"ld {weak} {global} {ca|cg|cs|lu|cv|$L1} {$L2} {L2::cache_hint} {$prefetch} {v2|v4|v8} $scalar|b128"},
      {"ld global nc {ca|cg|cs|$L1} {$L2} {L2::cache_hint} {$prefetch} {v2|v4|v8} $scalar|b128", {31, "32"}},
      {"ld volatile {global} {$L2} {$prefetch} {v2|v4|v8} $scalar|b128"},
      {"ld|st volatile {global|$any_shared} {v2|v4|v8} $scalar|b128"},
      {"ld relaxed|acquire $scope {global} {$L1} {$L2} {L2::cache_hint} {$prefetch} {v2|v4|v8} $scalar|b128"},
      {"ld relaxed|acquire $scope $any_shared {v2|v4|v8} $scalar|b128"},
      {"ld|st mmio relaxed sys {global} $scalar|b128"},
      {"ldu {global} {v2|v4} $scalar|b128"},
      {"st {weak} {global|local|param|param::func|$any_shared} {wb|cg|cs|wt} {v2|v4|v8} $scalar|b128"},
      {"st {weak} {global} {wb|cg|cs|wt|$L1} {$L2} {L2::cache_hint} {v2|v4|v8} $scalar|b128"},
      {"st relaxed|release $scope {global} {$L1} {$L2} {L2::cache_hint} {v2|v4|v8} $scalar|b128"},
      {"st relaxed|release $scope $any_shared {v2|v4|v8} $scalar|b128"},
      {"st.async {weak|cluster} {shared::cluster} mbarrier::complete_tx::bytes {v2|v4} $32bit|$64bit", {81, "90"}},
      {"st.async {weak} {global|$shared} {v2|v4} $scalar", {81, "90"}},
      {"st.async gpu|sys {global} {v2|v4} $scalar", {87, "100"}},
      {"st.async {mmio} release gpu|sys {global} $scalar", {87, "100"}},
      {"st.bulk {weak} {shared::cta}", {86, "100"}},

      // Addresses and caches.
      {"cvta|cvta.to const|global|local|$any_shared u32|u64"},
      {"cvta|cvta.to param|param::entry u32|u64", {77, "70"}},
      {"isspacep const|global|local|$any_shared"},
      {"isspacep param|param::entry", {77, "70"}},
      {"mapa|getctarank {shared::cluster} u32|u64", {78, "90"}},
      {"prefetch {global|local} L1|L2"},
      {"prefetch {global} L2::evict_last|L2::evict_normal", {74, "80"}},
      {"prefetch {const|param} tensormap", {80, "90"}},
      {"prefetchu L1"},
      {"applypriority {global} L2::evict_normal", {74, "80"}},
      {"discard {global} L2", {74, "80"}},
      {"createpolicy.range {global} $L2|L2::evict_unchanged {L2::evict_first|L2::evict_unchanged} b64", {74, "80"}},
      {"createpolicy.fractional $L2|L2::evict_unchanged {L2::evict_first|L2::evict_unchanged} b64", {74, "80"}},
      {"createpolicy.cvt L2 b64", {74, "80"}},
      {"alloca u32|u64", {73, "52"}},
      {"stacksave|stackrestore u32|u64", {73, "52"}},

      // Atomics.
      {"atom {$semantics} {$scope} {global|$any_shared} {L2::cache_hint} $logic|exch b32|b64"},
      {"atom {$semantics} {$scope} {global|$any_shared} {L2::cache_hint} exch b128", {83, "90"}},
      {"atom {$semantics} {$scope} {global|$any_shared} cas b32|b64"},
      {"atom {$semantics} {$scope} {global|$any_shared} cas b16", {63, "70"}},
      {"atom {$semantics} {$scope} {global|$any_shared} cas b128", {83, "90"}},
      {"red {relaxed|release} {$scope} {global|$any_shared} {L2::cache_hint} $logic b32|b64"},
      {"atom|red {$semantics} {$scope} {global|$any_shared} {L2::cache_hint} inc|dec u32"},
      {"atom|red {$semantics} {$scope} {global|$any_shared} {L2::cache_hint} min|max $long"},
      {"atom|red {$semantics} {$scope} {global|$any_shared} {L2::cache_hint} add $word|u64|f32"},
      {"atom|red {$semantics} {$scope} {global|$any_shared} {L2::cache_hint} add f64", {50, "60"}},
      {"atom|red {$semantics} {$scope} {global|$any_shared} {L2::cache_hint} add noftz f16x2", {62, "60"}},
      {"atom|red {$semantics} {$scope} {global|$any_shared} {L2::cache_hint} add noftz f16", {63, "70"}},
      {"atom|red {$semantics} {$scope} {global|$any_shared} {L2::cache_hint} add noftz $bfloat", {78, "90"}},
      {"atom|red {$semantics} {$scope} {global} {L2::cache_hint} add v2|v4 f32", {81, "90"}},
      {"atom|red {$semantics} {$scope} {global} {L2::cache_hint} add|min|max noftz v2|v4|v8 f16|bf16", {81, "90"}},
      {"atom|red {$semantics} {$scope} {global} {L2::cache_hint} add|min|max noftz v2|v4 f16x2|bf16x2", {81, "90"}},
      {"red.async relaxed cluster {shared::cluster} mbarrier::complete_tx::bytes inc|dec u32", {81, "90"}},
      {"red.async relaxed cluster {shared::cluster} mbarrier::complete_tx::bytes min|max $word", {81, "90"}},
      {"red.async relaxed cluster {shared::cluster} mbarrier::complete_tx::bytes $logic b32", {81, "90"}},
      {"red.async relaxed cluster {shared::cluster} mbarrier::complete_tx::bytes add $long", {81, "90"}},
      {"red.async {mmio} release gpu|sys {global} add $long", {87, "100"}},

      // Memory that several GPUs share.
      {"multimem.ld_reduce|multimem.red {weak|$semantics} {$scope} {global} $logic b32|b64", {81, "90"}},
      {"multimem.ld_reduce|multimem.red {weak|$semantics} {$scope} {global} min|max $long", {81, "90"}},
      {"multimem.ld_reduce|multimem.red {weak|$semantics} {$scope} {global} add $word|u64", {81, "90"}},
      {"multimem.ld_reduce|multimem.red {weak|$semantics} {$scope} {global} min|max|add {v2|v4|v8} $half|$bfloat|f32|f64", {81, "90"}},
      {"multimem.ld_reduce {weak|relaxed|acquire} {$scope} {global} add acc::f32 {v2|v4|v8} $half|$bfloat", {82, "90"}},
      {"multimem.ld_reduce {weak|relaxed|acquire} {$scope} {global} min|max|add {acc::f16} {v2|v4|v8} $f8|$f8x2|e4m3x4|e5m2x4", {86, all_blackwell}},
      {"multimem.st {weak|relaxed|release} {$scope} {global} b32|b64|$long", {81, "90"}},
      {"multimem.st {weak|relaxed|release} {$scope} {global} {v2|v4|v8} $half|$bfloat|f32|f64", {81, "90"}},
      {"multimem.st {weak|relaxed|release} {$scope} {global} {v2|v4|v8} $f8|$f8x2|e4m3x4|e5m2x4", {86, all_blackwell}},

      // Asynchronous copies.
      {"cp.async ca|cg $shared global {L2::cache_hint} {$prefetch}", {70, "80"}},
      {"cp.async.commit_group|cp.async.wait_group|cp.async.wait_all", {70, "80"}},
      {"cp.async.mbarrier.arrive {noinc} {$shared} b64", {70, "80"}},
      {"cp.async.bulk shared::cluster global mbarrier::complete_tx::bytes {multicast::cluster} {L2::cache_hint}", {80, "90"}},
      {"cp.async.bulk shared::cta global mbarrier::complete_tx::bytes {L2::cache_hint}", {86, "90"}},
      {"cp.async.bulk shared::cluster shared::cta mbarrier::complete_tx::bytes", {80, "90"}},
      {"cp.async.bulk global shared::cta bulk_group {L2::cache_hint}", {80, "90"}},
      {"cp.async.bulk global shared::cta bulk_group {L2::cache_hint} cp_mask", {86, "100"}},
      {"cp.async.bulk.prefetch L2 global {L2::cache_hint}", {80, "90"}},
      {"cp.async.bulk.commit_group", {80, "90"}},
      {"cp.async.bulk.wait_group {read}", {80, "90"}},
      {"cp.reduce.async.bulk shared::cluster shared::cta mbarrier::complete_tx::bytes $logic b32", {80, "90"}},
      {"cp.reduce.async.bulk shared::cluster shared::cta mbarrier::complete_tx::bytes min|max $word", {80, "90"}},
      {"cp.reduce.async.bulk shared::cluster shared::cta mbarrier::complete_tx::bytes add $word|u64", {80, "90"}},
      {"cp.reduce.async.bulk shared::cluster shared::cta mbarrier::complete_tx::bytes inc|dec u32", {80, "90"}},
      {"cp.reduce.async.bulk global shared::cta bulk_group {L2::cache_hint} $logic b32|b64", {80, "90"}},
      {"cp.reduce.async.bulk global shared::cta bulk_group {L2::cache_hint} min|max $long|f16|bf16", {80, "90"}},
      {"cp.reduce.async.bulk global shared::cta bulk_group {L2::cache_hint} add $word|u64|f32|f64", {80, "90"}},
      {"cp.reduce.async.bulk global shared::cta bulk_group {L2::cache_hint} add noftz f16|bf16", {80, "90"}},
      {"cp.reduce.async.bulk global shared::cta bulk_group {L2::cache_hint} inc|dec u32", {80, "90"}},

      // Tensor copies.
      {"cp.async.bulk.tensor $rank shared::cluster global {tile|$im2col} mbarrier::complete_tx::bytes {multicast::cluster} {$cta_group} {L2::cache_hint}", {80, "90"}},
      {"cp.async.bulk.tensor $rank shared::cta global {tile|$im2col} mbarrier::complete_tx::bytes {$cta_group} {L2::cache_hint}", {86, "90"}},
      {"cp.async.bulk.tensor 2d shared::cluster global tile::gather4 mbarrier::complete_tx::bytes {multicast::cluster} {$cta_group} {L2::cache_hint}", {86, datacenter_blackwell}},
      {"cp.async.bulk.tensor 2d shared::cta global tile::gather4 mbarrier::complete_tx::bytes {$cta_group} {L2::cache_hint}", {86, "100"}},
      {"cp.async.bulk.tensor $rank global shared::cta {tile|im2col_no_offs} bulk_group {L2::cache_hint}", {80, "90"}},
      {"cp.async.bulk.tensor 2d global shared::cta tile::scatter4 bulk_group {L2::cache_hint}", {86, datacenter_blackwell}},
      {"cp.async.bulk.prefetch.tensor $rank L2 global {tile|$im2col} {L2::cache_hint}", {80, "90"}},
      {"cp.async.bulk.prefetch.tensor 2d L2 global tile::gather4 {L2::cache_hint}", {86, datacenter_blackwell}},
      {"cp.reduce.async.bulk.tensor $rank global shared::cta add|min|max|inc|dec|$logic {tile|im2col_no_offs} bulk_group {L2::cache_hint}", {80, "90"}},
      {"tensormap.replace tile global_address|global_stride {global|shared::cta} b1024 b64", {83, hopper_and_blackwell}},
      {"tensormap.replace tile rank|box_dim|global_dim|element_stride|elemtype|interleave_layout|swizzle_mode|fill_mode {global|shared::cta} b1024 b32", {83, hopper_and_blackwell}},
      {"tensormap.replace tile swizzle_atomicity {global|shared::cta} b1024 b32", {86, all_blackwell}},
      {"tensormap.cp_fenceproxy global shared::cta tensormap::generic release $scope sync aligned", {83, "90"}},

      // Instructions of later versions, which are known by name alone.
      {"fabric|multimem.cp|applypriority.async", {91, "90"}},
  };
  return rows;
}
// clang-format on

}  // namespace cushim::ptx::isa
