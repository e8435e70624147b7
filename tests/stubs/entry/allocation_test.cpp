// A program with an operator new of its own frees what the simulated driver allocates, and the other way round.
#include <atomic>
#include <cstdlib>
#include <new>

#include "support/scope.hpp"

namespace {

struct alignas(std::max_align_t) Header {
  std::uint64_t mark;
};

constexpr std::uint64_t own_mark = 0x6f776e;
std::atomic<int> foreign_blocks = 0;

}  // namespace

void* operator new(std::size_t size) {
  void* const block = std::malloc(sizeof(Header) + size);
  if (!block) throw std::bad_alloc();
  return new (block) Header{own_mark} + 1;
}

void operator delete(void* memory) noexcept {
  if (!memory) return;
  Header* const header = static_cast<Header*>(memory) - 1;
  if (header->mark == own_mark) {
    header->mark = 0;
    std::free(header);
  } else {
    ++foreign_blocks;
  }
}

void operator delete(void* memory, std::size_t) noexcept { operator delete(memory); }

TEST_CASE("a program's operator delete gets only blocks of its operator new") {
  {
    Simulated simulated;
    simulated.scope.define_kernel("a name that is too long for a short string", [](const testing::HostLaunch&) {});
    const Buffer buffer = Buffer::allocate(16).value();
    CHECK(simulated.scope.live_allocations().size() == 1);
    CHECK(cu().cuMemsetD8(reinterpret_cast<CUdeviceptr>(buffer.data()), 0, 4096) != CUDA_SUCCESS);
    CHECK_FALSE(simulated.scope.take_problems().empty());
  }
  CHECK(foreign_blocks == 0);
}
