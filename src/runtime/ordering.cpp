#include "runtime/ordering.hpp"

#include <algorithm>

#include "base/exceptions.hpp"

namespace cushim::detail {
namespace {

Result<void> wait_until_allocated(Allocation& memory, const StreamState& stream) {
  if (!memory.allocated || memory.known_allocated || &stream == &memory.owner()) return {};
  const RelaxedCapture relaxed;
  if (nv::cuEventQuery.status(memory.allocated->native) != 0) {
    return wait_for_event(stream.native, memory.allocated->native);
  }
  memory.known_allocated = true;
  return {};
}

}  // namespace

Result<void> order_work(StreamState& stream, Buffers buffers) {
  const bool guarded = guarded_stream(stream.device) != nullptr;
  for (Allocation* memory : buffers) {
    if (open_recording) open_recording->add_buffer(*memory);
    if (memory->uses.are_all_on(stream)) continue;
    if (&stream.device != &memory->device()) memory->used_on_other_devices = true;
    CUSHIM_TRY(wait_until_allocated(*memory, stream));
    if (!guarded) CUSHIM_TRY(memory->uses.order_before(stream));
  }
  return {};
}

Result<void> note_work(StreamState& stream, Buffers buffers) {
  const auto needs_record = [&](const Allocation* memory) { return memory->uses.needs_record_at_once(*stream.tail); };
  bool is_in_programs_capture = false;
  if (std::ranges::any_of(buffers, needs_record)) {
    CUSHIM_LET(event, stream.tail->record());
    is_in_programs_capture = event == nullptr;
  }
  for (Allocation* memory : buffers) {
    if (is_in_programs_capture) memory->has_untracked_uses = true;
    if (!memory->uses.are_all_on(stream)) memory->uses.add(stream);
  }
  return {};
}

void note_raw_use(Allocation& memory, StreamState& stream) noexcept {
  if (memory.uses.needs_record_at_once(*stream.tail)) memory.has_untracked_uses = true;
  if (memory.uses.are_all_on(stream) && !open_recording) [[likely]] {
    return;
  }
  // What fails here is sticky, or a lack of memory, and the program's own call will meet it too.
  ignore_exceptions([&] {
    const Result<ContextGuard> bound = stream.device.bind();
    if (!bound) return;
    Allocation* const buffers[] = {&memory};
    if (!order_work(stream, buffers)) memory.has_untracked_uses = true;
    memory.uses.add(stream);
  });
}

}  // namespace cushim::detail
