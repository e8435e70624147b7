#include "device/backing.hpp"

#include <cuda.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "base/numbers.hpp"
#include "common/failure.hpp"
#include "platform/pages.hpp"

namespace cushim::sim {
namespace {

constexpr std::align_val_t small_alignment{512};

[[noreturn]] void fail_for_room(std::size_t size) {
  fail(CUDA_ERROR_OUT_OF_MEMORY, cat("the host has no room for ", size, " bytes"));
}

}  // namespace

Backing::Backing(std::byte* bytes, std::size_t size) : size_(size), start_(bytes), borrowed_(true) {
  committed_[0] = size;
}

Backing::Backing(std::unique_ptr<HostView> view, std::size_t size) : Backing(view->for_device(), size) {
  host_view_ = std::move(view);
}

Backing::~Backing() {
  if (borrowed_ || !start_) return;
  if (size_ <= page_size) {
    ::operator delete(start_, small_alignment);
  } else {
    platform::release_pages(start_, size_);
  }
}

void Backing::reserve() {
  if (start_) return;
  void* start = size_ <= page_size ? ::operator new(size_, small_alignment) : platform::reserve_pages(size_);
  if (!start) fail_for_room(size_);
  start_ = static_cast<std::byte*>(start);
}

void Backing::commit(std::size_t begin, std::size_t end) {
  if (begin >= end) return;
  const bool paged = size_ > page_size;
  if (paged && !platform::commit_pages(start_ + begin, end - begin)) fail_for_room(end - begin);
  if (!paged || untouched_ != std::byte{0}) std::memset(start_ + begin, std::to_integer<int>(untouched_), end - begin);
}

std::byte* Backing::bytes(std::size_t offset, std::size_t size) {
  reserve();
  const std::size_t begin = round_down(offset, page_size);
  const std::size_t end = std::min<std::size_t>(size_, round_up(offset + size, page_size));

  // Grows the run that reaches `begin`, and absorbs those that it meets.
  auto next = committed_.upper_bound(begin);
  const bool reached = next != committed_.begin() && std::prev(next)->second >= begin;
  std::size_t& run_end = (reached ? std::prev(next) : committed_.emplace_hint(next, begin, begin))->second;
  while (next != committed_.end() && next->first <= end) {
    commit(run_end, next->first);
    run_end = next->second;
    next = committed_.erase(next);
  }
  commit(run_end, end);
  run_end = std::max(run_end, end);
  return start_ + offset;
}

std::byte* Backing::share_with_host() {
  if (host_view_) return host_view_->for_host();
  untouched_ = std::byte{0};
  return bytes(0, size_);
}

Backing::Run Backing::committed_around(std::size_t offset) const {
  const auto run = std::prev(committed_.upper_bound(offset));
  return {run->first, run->second};
}

void Backing::fill(std::byte value) {
  untouched_ = value;
  for (const auto& [begin, end] : committed_) std::memset(start_ + begin, std::to_integer<int>(value), end - begin);
}

}  // namespace cushim::sim
