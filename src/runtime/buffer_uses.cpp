#include "runtime/buffer_uses.hpp"

#include <algorithm>

namespace cushim::detail {

void BufferUses::add(const StreamState& stream) {
  const std::lock_guard lock(mutex_);
  add_locked(stream);
}

void BufferUses::add_locked(const StreamState& stream) {
  if (const auto known = std::ranges::find(uses_, stream.tail, &Use::tail); known != uses_.end()) {
    known->pending = true;
  } else {
    std::erase_if(uses_, [](const Use& use) { return use.tail->is_finished(); });
    uses_.push_back({stream.tail, true});
  }
  only_pending_ = std::ranges::count_if(uses_, &Use::pending) == 1 ? stream.tail.get() : nullptr;
}

Result<CUevent> BufferUses::end_of(const Use& use) const {
  if (needs_record_at_once(*use.tail) && use.tail.get() != tail_in_raw_use) return use.tail->last_recorded();
  return use.tail->record();
}

Result<void> BufferUses::order_before(const StreamState& stream) {
  const std::lock_guard lock(mutex_);
  // From here on a thread that enqueues elsewhere calls add(), and so cannot fall between a record and its clearing.
  only_pending_ = nullptr;
  std::vector<Use*> waited_for;
  for (Use& use : uses_) {
    if (!use.pending || use.tail == stream.tail) continue;
    CUSHIM_LET(event, end_of(use));
    if (!event) continue;
    CUSHIM_TRY(wait_for_event(stream.native, event));
    waited_for.push_back(&use);
  }
  if (!waited_for.empty() && needs_record_at_once(*stream.tail)) CUSHIM_TRY(stream.tail->record());
  for (Use* use : waited_for) use->pending = false;
  add_locked(stream);
  return {};
}

Result<std::vector<CUevent>> BufferUses::ends(const StreamState* except) {
  const std::lock_guard lock(mutex_);
  std::vector<CUevent> events;
  for (const Use& use : uses_) {
    if (except && use.tail == except->tail) continue;
    CUSHIM_LET(event, end_of(use));
    events.push_back(event);
  }
  return events;
}

}  // namespace cushim::detail
