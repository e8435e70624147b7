// The driver as a tool of NVTX, through whose memory API an allocator says what it has cut from a larger allocation.
//
// The structures are those of nvToolsExtMem.h, which the headers of CUDA 12 lack.
#include <algorithm>

#include "driver/api.hpp"

namespace cushim::sim {
namespace {

namespace nvtx {

constexpr std::uint16_t memory_module = 1;
constexpr std::uint16_t compatibility = 0x0102;
constexpr std::uint32_t suballocator_usage = 1;
constexpr std::uint32_t virtual_address_type = 1;
/// What a call gives that no tool has taken. Null is the heap of the whole process.
constexpr std::uintptr_t no_heap = ~std::uintptr_t{0};

struct Segment {
  std::size_t id;
  std::size_t slot_count;
  std::intptr_t* slots;
};

struct Module {
  std::uint16_t version;
  std::uint16_t size;
  std::uint16_t id;
  std::uint16_t compatibility;
  std::size_t segment_count;
  Segment* segments;
};

struct Header {
  std::uint16_t compatibility;
  std::uint16_t size;
  std::uint32_t type;
};

struct VirtualRange {
  std::size_t size;
  const void* start;
};

struct Heap {
  Header header;
  std::uint32_t usage;
  std::uint32_t type;
  std::size_t range_size;
  const VirtualRange* range;
};

/// Its elements may be larger than this file knows them.
struct List {
  std::size_t count;
  std::size_t element_size;
  const std::byte* elements;

  template <class Element>
  std::vector<Element> as() const {
    std::vector<Element> read(elements && element_size >= sizeof(Element) ? count : 0);
    for (std::size_t i = 0; i < read.size(); ++i) std::memcpy(&read[i], elements + i * element_size, sizeof(Element));
    return read;
  }
};

struct RegisterBatch {
  Header header;
  std::uintptr_t heap;
  List ranges;
  const void** handles;
};

/// Of ranges to resize, or of the pointers or handles of regions to unregister.
struct Batch {
  Header header;
  List list;
};

}  // namespace nvtx

/// NVTX has no way to fail, and may be called from anywhere, a host function too.
void edit_heaps(detail::FunctionRef<void(Suballocations&)> edit) {
  if (is_forked_child()) return;
  const DriverLock lock;
  attempt([&] { edit(gpu().memory.suballocations); });
}

Suballocations::Bounds bounds_of(const nvtx::VirtualRange& range) {
  return {address_of(range.start), address_of(range.start) + range.size};
}

std::uintptr_t register_heap(void*, const nvtx::Heap* heap) {
  std::uintptr_t handle = nvtx::no_heap;
  if (!heap || heap->usage != nvtx::suballocator_usage || heap->type != nvtx::virtual_address_type || !heap->range)
    return handle;
  const Suballocations::Bounds bounds = bounds_of(*heap->range);
  edit_heaps([&](Suballocations& heaps) {
    const bool is_for_the_gpu = AddressSpace::is_device_address(bounds.begin) || gpu().memory.find(bounds.begin);
    if (is_for_the_gpu) handle = heaps.add_heap(bounds);
  });
  return handle;
}

void unregister_heap(void*, std::uintptr_t heap) {
  edit_heaps([&](Suballocations& heaps) { heaps.remove_heap(heap); });
}

void reset_heap(void*, std::uintptr_t heap) {
  edit_heaps([&](Suballocations& heaps) { heaps.remove_regions(heap); });
}

// A region's handle is its address.
void register_regions(void*, const nvtx::RegisterBatch* batch) {
  if (!batch || batch->header.type != nvtx::virtual_address_type) return;
  edit_heaps([&](Suballocations& heaps) {
    const auto ranges = batch->ranges.as<nvtx::VirtualRange>();
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      heaps.add_region(batch->heap, bounds_of(ranges[i]));
      if (batch->handles) batch->handles[i] = ranges[i].start;
    }
  });
}

void resize_regions(void*, const nvtx::Batch* batch) {
  if (!batch || batch->header.type != nvtx::virtual_address_type) return;
  edit_heaps([&](Suballocations& heaps) {
    for (const nvtx::VirtualRange& range : batch->list.as<nvtx::VirtualRange>())
      heaps.add_region(heaps.remove_region(address_of(range.start)), bounds_of(range));
  });
}

void unregister_regions(void*, const nvtx::Batch* batch) {
  if (!batch) return;
  edit_heaps([&](Suballocations& heaps) {
    for (const std::uintptr_t address : batch->list.as<std::uintptr_t>()) heaps.remove_region(address);
  });
}

template <class Function>
std::intptr_t as_slot(Function* function) {
  return reinterpret_cast<std::intptr_t>(function);
}

}  // namespace

/// NVTX looks for this in the library that NVTX_INJECTION64_PATH names. A slot that is left alone does nothing.
CUSHIM_SIM_EXPORT int InitializeInjectionNvtxExtension(void* extension) {
  const auto* module = static_cast<const nvtx::Module*>(extension);
  if (!module || module->id != nvtx::memory_module || module->compatibility != nvtx::compatibility) return 0;
  const std::intptr_t functions[] = {as_slot(register_heap),    as_slot(unregister_heap), as_slot(reset_heap),
                                     as_slot(register_regions), as_slot(resize_regions),  as_slot(unregister_regions)};
  if (module->segment_count == 0 || module->segments[0].slot_count < std::size(functions)) return 0;
  std::ranges::copy(functions, module->segments[0].slots);
  return 1;
}

}  // namespace cushim::sim
