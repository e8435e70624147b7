#include "detect/proxies.hpp"

#include <algorithm>

namespace cushim::detect {

std::span<Proxies::Chunk> Proxies::chunks_of(const ptx::MemoryAccess& access, unsigned lane) {
  const u64 address = access.addresses[lane];
  const u64 end = (address + access.size + chunk_size - 1) / chunk_size;
  if (end > chunks_.size()) chunks_.resize(end);
  return std::span(chunks_).first(end).subspan(address / chunk_size);
}

void Proxies::generic_access(const ptx::MemoryAccess& access, SourceId source, Epoch now) {
  ptx::for_lanes(access.site.lanes, [&](unsigned lane) {
    if (access.kind == ptx::Access::read && access.size == sizeof(u32) && access.addresses[lane] == excused_word_)
      return;
    for (Chunk& chunk : chunks_of(access, lane)) {
      GenericAccess& latest = access.kind == ptx::Access::read ? chunk.read : chunk.write;
      latest = {source, thread_of(access.site, lane), now, static_cast<u32>(access.addresses[lane])};
    }
  });
}

void Proxies::forget(const ptx::MemoryAccess& access) {
  ptx::for_lanes(access.site.lanes, [&](unsigned lane) { std::ranges::fill(chunks_of(access, lane), Chunk{}); });
}

void Proxies::async_access(const ptx::MemoryAccess& access, SourceId source, const BlockOrder& order,
                           RacingLoads& races) {
  const auto block = static_cast<u32>(access.site.block);
  const bool overwrites = access.kind != ptx::Access::read;
  ptx::for_lanes(access.site.lanes, [&](unsigned lane) {
    const unsigned thread = thread_of(access.site, lane);
    // The pipelines of CUTLASS and libcu++ hand a stage back to its producer through an mbarrier, with no proxy fence.
    const ThreadClock* handed_back = overwrites ? order.known(thread) : nullptr;
    const auto is_ordered = [&](const GenericAccess& earlier) {
      if (follows_thread(fenced_, block_, earlier.thread, earlier.epoch)) return true;
      return handed_back && follows_thread(*handed_back, block_, earlier.thread, earlier.epoch);
    };
    const auto check_once = [&](GenericAccess& earlier) {
      if (earlier.epoch == 0) return;
      if (!is_ordered(earlier)) {
        const Party generic{earlier.source, block, earlier.thread};
        races.add({generic, {source, block, thread}, Place::in_shared(earlier.address), Cause::no_proxy_fence});
      }
      earlier = {};
    };
    for (Chunk& chunk : chunks_of(access, lane)) {
      check_once(chunk.write);
      if (overwrites) check_once(chunk.read);
    }
  });
}

}  // namespace cushim::detect
