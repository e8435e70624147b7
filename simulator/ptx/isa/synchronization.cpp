// Control flow, barriers, fences, and what a warp does together.
#include "ptx/isa/syntax.hpp"

namespace cushim::ptx::isa {

// clang-format off
std::span<const Syntax> synchronization_syntax() {
  static constexpr Syntax rows[] = {
      {"bra|call|ret {uni}"},
      {"brx.idx {uni}", {60, "30"}},
      {"exit|trap|brkpt"},
      {"pmevent {mask}"},
      {"nanosleep u32", {62, "70"}},
      {"setmaxnreg inc|dec sync aligned u32", {80, hopper_and_blackwell}},
      {"griddepcontrol launch_dependents|wait", {78, "90"}},

      // Barriers.
      {"bar sync|arrive"},
      {"bar red popc u32"},
      {"bar red and|or pred"},
      {"bar.cta sync|arrive", {78}},
      {"bar.cta red popc u32", {78}},
      {"bar.cta red and|or pred", {78}},
      {"bar.warp sync", {60, "30"}},
      {"barrier sync|arrive {aligned}", {60, "30"}},
      {"barrier red popc {aligned} u32", {60, "30"}},
      {"barrier red and|or {aligned} pred", {60, "30"}},
      {"barrier.cta sync|arrive {aligned}", {78, "30"}},
      {"barrier.cta red popc {aligned} u32", {78, "30"}},
      {"barrier.cta red and|or {aligned} pred", {78, "30"}},
      {"barrier.cluster.arrive|barrier.cluster.wait {aligned}", {78, "90"}},
      {"barrier.cluster.arrive release|relaxed {aligned}", {80, "90"}},
      {"barrier.cluster.wait acquire {aligned}", {80, "90"}},

      // Fences.
      {"membar cta|gl|sys"},
      {"membar.proxy alias", {75, "60"}},
      {"fence {sc|acq_rel|acquire|release} $scope", {60, "70"}},
      {"fence mbarrier_init release cluster", {80, "90"}},
      {"fence acquire sync_restrict::shared::cluster cluster", {86, "90"}},
      {"fence release sync_restrict::shared::cta cluster", {86, "90"}},
      {"fence.proxy alias", {75, "70"}},
      {"fence.proxy async {global|shared::cta|shared::cluster}", {80, "90"}},
      {"fence.proxy tensormap::generic release|acquire $scope", {83, "90"}},
      {"fence.proxy async::generic acquire sync_restrict::shared::cluster cluster", {86, "90"}},
      {"fence.proxy async::generic release sync_restrict::shared::cta cluster", {86, "90"}},

      // Barriers in shared memory.
      {"mbarrier.init|mbarrier.inval {$shared} b64", {70, "80"}},
      {"mbarrier.pending_count b64", {70, "80"}},
      {"mbarrier.expect_tx|mbarrier.complete_tx {$any_shared} b64", {80, "90"}},
      {"mbarrier.expect_tx|mbarrier.complete_tx relaxed cta|cluster {$any_shared} b64", {80, "90"}},
      {"mbarrier.arrive|mbarrier.arrive_drop {noComplete} {$shared} b64", {70, "80"}},
      {"mbarrier.arrive|mbarrier.arrive_drop release cta|cluster {noComplete} {$shared} b64", {80, "80"}},
      {"mbarrier.arrive|mbarrier.arrive_drop {expect_tx} {$any_shared} b64", {80, "90"}},
      {"mbarrier.arrive|mbarrier.arrive_drop {expect_tx} release|relaxed cta|cluster {$any_shared} b64", {80, "90"}},
      {"mbarrier.test_wait {$shared} b64", {70, "80"}},
      {"mbarrier.test_wait parity {$shared} b64", {71, "80"}},
      {"mbarrier.test_wait {parity} acquire cta|cluster {$shared} b64", {80, "80"}},
      {"mbarrier.try_wait {parity} {$shared} b64", {78, "90"}},
      {"mbarrier.test_wait|mbarrier.try_wait {parity} acquire|relaxed cta|cluster {$shared} b64", {80, "90"}},

      // Warps.
      {"shfl up|down|bfly|idx b32", {30, "30"}},
      {"shfl sync up|down|bfly|idx b32", {60, "30"}},
      {"vote all|any|uni pred"},
      {"vote ballot b32"},
      {"vote sync all|any|uni pred", {60, "30"}},
      {"vote sync ballot b32", {60, "30"}},
      {"match any|all sync b32|b64", {60, "70"}},
      {"activemask b32", {62, "30"}},
      {"redux sync add|min|max $word", {70, "80"}},
      {"redux sync $logic b32", {70, "80"}},
      {"redux sync min|max {abs} {NaN} f32", {86, "100f"}},
      {"elect sync", {80, "90"}},

      {"clusterlaunchcontrol.try_cancel async {shared::cta} mbarrier::complete_tx::bytes b128", {86, "100"}},
      {"clusterlaunchcontrol.try_cancel async {shared::cta} mbarrier::complete_tx::bytes multicast::cluster::all b128", {86, all_blackwell}},
      {"clusterlaunchcontrol.query_cancel is_canceled pred b128", {86, "100"}},
      {"clusterlaunchcontrol.query_cancel get_first_ctaid v4 b32 b128", {86, "100"}},
      {"clusterlaunchcontrol.query_cancel get_first_ctaid::x|get_first_ctaid::y|get_first_ctaid::z b32 b128", {86, "100"}},

      // Instructions of later versions, which are known by name alone.
      {"mbarrier.check_layout", {91, "90"}},
  };
  return rows;
}
// clang-format on

}  // namespace cushim::ptx::isa
