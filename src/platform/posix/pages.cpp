#include "platform/pages.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>

#include "base/numbers.hpp"

namespace cushim::platform {

void* reserve_pages(std::size_t size) {
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return nullptr;
#ifdef MADV_NOHUGEPAGE
  madvise(start, size, MADV_NOHUGEPAGE);  // or one touched byte could cost 2 MiB
#endif
  return start;
}

bool commit_pages(void*, std::size_t) { return true; }  // the kernel does so at the first touch

void prefault_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t size) {
#ifdef __linux__
  constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, which the wheel's old glibc does not name
  madvise(start, size, populate_write);
#endif
}

void release_pages(void* start, std::size_t size) { munmap(start, size); }

std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

bool is_mapped(const void* start, std::size_t size) {
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  const std::uintptr_t first = round_down(address, page_size());
  return posix_madvise(reinterpret_cast<void*>(first), address + size - first, POSIX_MADV_WILLNEED) != ENOMEM;
}

#ifdef __linux__

namespace {

struct StackWalk {
  std::span<const std::string_view> libraries;
  std::uintptr_t lowest = 0;
  std::uintptr_t highest = 0;
};

_Unwind_Reason_Code visit_stack_frame(_Unwind_Context* frame, void* data) {
  StackWalk& walk = *static_cast<StackWalk*>(data);
  walk.highest = _Unwind_GetCFA(frame);  // the frame's own stack pointer, where its callee's frame begins
  if (walk.lowest == 0) walk.lowest = walk.highest;
  Dl_info code{};
  if (dladdr(reinterpret_cast<void*>(_Unwind_GetIP(frame)), &code) == 0) return _URC_END_OF_STACK;
  const std::string_view path = code.dli_fname;
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const auto is_its_library = [name](std::string_view library) { return name.starts_with(library); };
  return std::any_of(walk.libraries.begin(), walk.libraries.end(), is_its_library) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

}  // namespace

bool overlaps_stack_frames_of(std::span<const std::string_view> libraries, std::uintptr_t start, std::size_t size) {
  constexpr std::uintptr_t near = 1 << 20;
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (start > here + near || start + size + near < here) return false;
  // It makes the frames reach as deep as those of most functions that have returned.
  [[maybe_unused]] volatile char padding[8 << 10];
  padding[0] = 0;
  StackWalk walk{libraries};
  _Unwind_Backtrace(visit_stack_frame, &walk);
  return start < walk.highest && start + size > walk.lowest;
}

// Shared memory keeps its contents when its entries in the page table are dropped, and the next touch restores those.
// So the table, which /proc/self/pagemap shows, is a record of touches that needs no signal handler.

std::optional<MirroredPages> map_mirrored_pages(std::size_t size) {
  void* watched = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (watched == MAP_FAILED) return std::nullopt;
  madvise(watched, size, MADV_NOHUGEPAGE);
  void* mirror = mremap(watched, 0, size, MREMAP_MAYMOVE);
  if (mirror != MAP_FAILED) return MirroredPages{static_cast<std::byte*>(watched), static_cast<std::byte*>(mirror)};
  munmap(watched, size);
  return std::nullopt;
}

std::optional<std::vector<bool>> touched_pages(const std::byte* start, std::size_t size) {
  constexpr std::uint64_t present_or_migrating = std::uint64_t{3} << 62;
  std::vector<std::uint64_t> entries(size / page_size());
  const std::size_t bytes = entries.size() * sizeof entries[0];
  const auto offset = static_cast<off_t>(reinterpret_cast<std::uintptr_t>(start) / page_size() * sizeof entries[0]);
  const int table = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
  if (table < 0) return std::nullopt;
  const ssize_t count = pread(table, entries.data(), bytes, offset);
  close(table);
  if (count != static_cast<ssize_t>(bytes)) return std::nullopt;

  std::vector<bool> touched(entries.size());
  for (std::size_t page = 0; page < entries.size(); ++page) touched[page] = (entries[page] & present_or_migrating) != 0;
  return touched;
}

std::optional<std::vector<bool>> resident_pages(std::byte* start, std::size_t size) {
  std::vector<unsigned char> resident(size / page_size());
  if (mincore(start, size, resident.data()) != 0) return std::nullopt;
  return std::vector<bool>(resident.begin(), resident.end());
}

bool forget_touches(std::byte* start, std::size_t size) { return madvise(start, size, MADV_DONTNEED) == 0; }

// The kernel maps the neighbours of a page that is read, but only within one area, which other advice splits off.
bool set_isolated(std::byte* start, std::size_t size, bool isolated) {
  return madvise(start, size, isolated ? MADV_RANDOM : MADV_NORMAL) == 0;
}

#else

bool overlaps_stack_frames_of(std::span<const std::string_view>, std::uintptr_t, std::size_t) { return false; }
std::optional<MirroredPages> map_mirrored_pages(std::size_t) { return std::nullopt; }
std::optional<std::vector<bool>> touched_pages(const std::byte*, std::size_t) { return std::nullopt; }
std::optional<std::vector<bool>> resident_pages(std::byte*, std::size_t) { return std::nullopt; }
bool forget_touches(std::byte*, std::size_t) { return false; }
bool set_isolated(std::byte*, std::size_t, bool) { return false; }

#endif

}  // namespace cushim::platform
