#include "platform/pages.hpp"

#include "platform/windows/win32.hpp"

namespace cushim::platform {

void* reserve_pages(std::size_t size) { return VirtualAlloc(nullptr, size, MEM_RESERVE, PAGE_READWRITE); }

bool commit_pages(void* start, std::size_t size) {
  return VirtualAlloc(start, size, MEM_COMMIT, PAGE_READWRITE) != nullptr;
}

void prefault_pages(void*, std::size_t) {}

void release_pages(void* start, std::size_t) { VirtualFree(start, 0, MEM_RELEASE); }

std::size_t page_size() {
  SYSTEM_INFO system{};
  GetSystemInfo(&system);
  return system.dwPageSize;
}

bool is_mapped(const void* start, std::size_t size) {
  const char* const end = static_cast<const char*>(start) + size;
  for (const char* next = static_cast<const char*>(start); next < end;) {
    MEMORY_BASIC_INFORMATION region{};
    if (VirtualQuery(next, &region, sizeof region) == 0 || region.State != MEM_COMMIT) return false;
    next = static_cast<const char*>(region.BaseAddress) + region.RegionSize;
  }
  return true;
}

bool overlaps_stack_frames_of(std::span<const std::string_view>, std::uintptr_t, std::size_t) { return false; }
std::optional<MirroredPages> map_mirrored_pages(std::size_t) { return std::nullopt; }
std::optional<std::vector<bool>> touched_pages(const std::byte*, std::size_t) { return std::nullopt; }
std::optional<std::vector<bool>> resident_pages(std::byte*, std::size_t) { return std::nullopt; }
bool forget_touches(std::byte*, std::size_t) { return false; }
bool set_isolated(std::byte*, std::size_t, bool) { return false; }

}  // namespace cushim::platform
