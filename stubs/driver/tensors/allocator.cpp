// PyTorch's allocator. Each tensor is an allocation of its own, so its bounds are exact and it starts unwritten.
#include <algorithm>
#include <deque>
#include <tuple>

#include "base/numbers.hpp"
#include "driver/tensors/entry.hpp"

namespace cushim::sim {
namespace {

/// PyTorch's own allocator rounds each size up to this.
constexpr std::size_t block_size = 512;
constexpr std::size_t most_reusable = 64;

/// A device, and the two numbers that PyTorch knows a pool by.
using PoolId = std::tuple<int, std::uint64_t, std::uint64_t>;

struct Block {
  std::shared_ptr<Allocation> allocation;
  std::uint64_t stream = 0;  ///< the id of the one that it was allocated on
  std::optional<PoolId> pool = {};
  bool is_recorded = false;   ///< for another stream
  Operations last_work = {};  ///< of each stream, when it was freed
};

struct TensorPool {
  int references = 0;
  std::vector<Block> freed;
};

void count_up(CushimSimStatistic& statistic, std::uint64_t amount) {
  statistic.current += amount;
  statistic.allocated += amount;
  statistic.peak = std::max(statistic.peak, statistic.current);
}

void count_down(CushimSimStatistic& statistic, std::uint64_t amount) {
  statistic.current -= amount;
  statistic.freed += amount;
}

bool has_finished(const Block& block) {
  return std::ranges::all_of(block.last_work,
                             [](const auto& last) { return last->state == Operation::State::finished; });
}

/// False if some of it has to wait.
bool run_last_work(const Block& block) {
  return std::ranges::all_of(block.last_work, [](const auto& last) { return gpu().scheduler.run_unseen(last); });
}

/// Whether, for all that the host knows, another stream than its own still uses it.
bool may_be_in_use_elsewhere(const Block& block) {
  return std::ranges::any_of(block.last_work, [&block](const auto& operation) {
    return operation->origin.stream.id != block.stream && !gpu().scheduler.host_has_seen(*operation);
  });
}

class TensorAllocator {
 public:
  std::uint64_t allocate(std::size_t size, int device, CUstream handle) {
    Context& context = tensor_context(device);
    const std::uint64_t stream = tensor_stream(device, handle).id;
    if (size == 0) return 0;
    if (size > device_at(device).free_bytes()) make_room();
    release_finished();

    Block block{nullptr, stream, open_pool(device)};
    if (!block.pool) block.allocation = reuse(size, stream);
    if (!block.allocation)
      block.allocation = gpu().memory.allocate(Allocation::Kind::device, size, context).shared_from_this();
    account(*block.allocation, count_up);
    const std::uint64_t address = block.allocation->address;
    live_.emplace(address, std::move(block));
    return address;
  }

  void free(std::uint64_t address) {
    auto found = live_.extract(address);
    if (!found) return;
    Block& block = found.mapped();
    account(*block.allocation, count_down);
    const auto pool = block.pool ? pools_.find(*block.pool) : pools_.end();
    if (pool != pools_.end()) {
      pool->second.freed.push_back(std::move(block));
    } else {
      retire(std::move(block));
    }
    release_finished();
  }

  void record_stream(std::uint64_t address) {
    if (const auto found = live_.find(address); found != live_.end()) found->second.is_recorded = true;
  }

  void enter(const PoolId& id) {
    ++pools_[id].references;
    open_pools_.push_back(id);
  }

  void leave(const PoolId& id) { std::erase(open_pools_, id); }

  void release(const PoolId& id) {
    const auto pool = pools_.find(id);
    if (pool == pools_.end() || --pool->second.references > 0) return;
    for (Block& block : pool->second.freed) retire(std::move(block));
    pools_.erase(pool);
    leave(id);  // PyTorch does not, if the capture failed
  }

  CushimSimMemoryUse& use_of(int device) { return use_[device]; }

 private:
  std::optional<PoolId> open_pool(int device) const {
    std::optional<PoolId> latest;
    for (const PoolId& id : open_pools_) {
      if (std::get<int>(id) == device) latest = id;
    }
    return latest;
  }

  void account(const Allocation& allocation, void (*count)(CushimSimStatistic&, std::uint64_t)) {
    CushimSimMemoryUse& use = use_[allocation.device];
    count(use.tensors, 1);
    count(use.requested_bytes, allocation.size);
    count(use.rounded_bytes, round_up(allocation.size, block_size));
  }

  void retire(Block block) {
    if (block.allocation->freed) return;  // with its context
    for (const auto& [stream, tail] : block.allocation->context->tails) block.last_work.push_back(tail);
    const bool is_reusable = !block.pool && !block.is_recorded && may_be_in_use_elsewhere(block);
    (is_reusable ? reusable_ : retired_).push_back(std::move(block));
  }

  /// PyTorch's allocator hands a block to its stream again at once, which races with another stream that the program
  /// forgot to record. Only a block that could show that is used twice.
  std::shared_ptr<Allocation> reuse(std::size_t size, std::uint64_t stream) {
    const auto found = std::ranges::find_if(
        reusable_, [&](const Block& block) { return block.stream == stream && block.allocation->size == size; });
    if (found == reusable_.end()) return nullptr;
    if (!run_last_work(*found)) return nullptr;
    std::shared_ptr<Allocation> allocation = std::move(found->allocation);
    reusable_.erase(found);
    if (std::uint8_t* flags = written_flags(*allocation, allocation->address, size)) std::fill_n(flags, size, 0);
    return allocation;
  }

  void make_room() {
    while (!reusable_.empty()) stop_reusing_oldest();
    for (const Block& block : retired_) run_last_work(block);
  }

  void stop_reusing_oldest() {
    retired_.push_back(std::move(reusable_.front()));
    reusable_.pop_front();
  }

  void release_finished() {
    while (reusable_.size() > most_reusable || (!reusable_.empty() && !may_be_in_use_elsewhere(reusable_.front())))
      stop_reusing_oldest();
    while (!retired_.empty() && has_finished(retired_.front())) {
      gpu().memory.release(*retired_.front().allocation);
      retired_.pop_front();
    }
  }

  std::map<std::uint64_t, Block> live_;  ///< by address
  std::deque<Block> reusable_;
  std::deque<Block> retired_;  ///< until the work that was queued before their free has run
  std::map<PoolId, TensorPool> pools_;
  std::vector<PoolId> open_pools_;
  std::map<int, CushimSimMemoryUse> use_;
};

constinit Immortal<TensorAllocator> tensor_allocator;

int in_allocator(detail::FunctionRef<void()> body) { return enter_tensor_hook("PyTorch's allocator", body); }

}  // namespace

CUSHIM_SIM_EXPORT void* cushimSimAllocateTensor(size_t size, int device, CUstream stream) {
  std::uint64_t address = 0;
  in_allocator([&] { address = tensor_allocator->allocate(size, device, stream); });
  return reinterpret_cast<void*>(address);
}

CUSHIM_SIM_EXPORT void cushimSimFreeTensor(void* tensor, size_t, int, CUstream) {
  in_allocator([&] { tensor_allocator->free(address_of(tensor)); });
}

CUSHIM_SIM_EXPORT void cushimSimRecordStream(void* tensor, CUstream) {
  in_allocator([&] { tensor_allocator->record_stream(address_of(tensor)); });
}

CUSHIM_SIM_EXPORT void cushimSimEnterTensorPool(int device, uint64_t graph_id, uint64_t pool_id, void*) {
  in_allocator([&] { tensor_allocator->enter({device, graph_id, pool_id}); });
}

CUSHIM_SIM_EXPORT void cushimSimLeaveTensorPool(int device, uint64_t graph_id, uint64_t pool_id) {
  in_allocator([&] { tensor_allocator->leave({device, graph_id, pool_id}); });
}

CUSHIM_SIM_EXPORT void cushimSimReleaseTensorPool(int device, uint64_t graph_id, uint64_t pool_id) {
  in_allocator([&] { tensor_allocator->release({device, graph_id, pool_id}); });
}

CUSHIM_SIM_EXPORT int cushimSimTensorMemoryUse(int device, CushimSimMemoryUse* use) {
  return in_allocator([&] { pointee(use) = tensor_allocator->use_of(device); });
}

CUSHIM_SIM_EXPORT void cushimSimResetTensorMemoryUse(int device, int peaks) {
  in_allocator([&] {
    CushimSimMemoryUse& use = tensor_allocator->use_of(device);
    for (CushimSimStatistic* statistic : {&use.tensors, &use.requested_bytes, &use.rounded_bytes}) {
      if (peaks != 0) {
        statistic->peak = statistic->current;
      } else {
        *statistic = {statistic->current, statistic->peak, 0, 0};
      }
    }
  });
}

}  // namespace cushim::sim
