// Address space that costs no memory until it is used, and what the OS knows of its pages.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace cushim::platform {

/// Null if there is no room.
void* reserve_pages(std::size_t size);
/// Makes reserved pages usable. They read as 0 at first.
bool commit_pages(void* start, std::size_t size);
/// Takes the page faults of reserved pages now, where the OS allows. Other threads may be using them.
void prefault_pages(void* start, std::size_t size);
void release_pages(void* start, std::size_t size);

std::size_t page_size();
/// Whether every page of the range exists. Where the OS cannot say, it is taken to.
bool is_mapped(const void* start, std::size_t size);

/// Whether the range reaches into the part of this thread's stack that the innermost functions are using, for as far as
/// those belong to libraries whose file names start with one of `libraries`. False where the OS cannot say.
bool overlaps_stack_frames_of(std::span<const std::string_view> libraries, std::uintptr_t start, std::size_t size);

/// The same zeroed memory at two addresses. Each is released with release_pages().
struct MirroredPages {
  std::byte* watched;
  std::byte* mirror;
};

/// Nothing where the OS does not tell which pages of `watched` have been touched. Only Linux does.
std::optional<MirroredPages> map_mirrored_pages(std::size_t size);

// For whole pages of `watched`.

/// For each page, whether it was read or written since it was mapped or forgotten. Nothing if the OS will not say.
/// A touch may count for the pages around it too, up to the edge of a run of pages that are isolated, or are not.
std::optional<std::vector<bool>> touched_pages(const std::byte* start, std::size_t size);
/// For each page, whether it exists, through whichever address it was made. Nothing if the OS will not say.
std::optional<std::vector<bool>> resident_pages(std::byte* start, std::size_t size);
/// The contents stay. False if it fails.
bool forget_touches(std::byte* start, std::size_t size);
bool set_isolated(std::byte* start, std::size_t size, bool isolated);

}  // namespace cushim::platform
