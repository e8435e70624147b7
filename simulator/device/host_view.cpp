#include "device/host_view.hpp"

#include <algorithm>

#include "base/numbers.hpp"

namespace cushim::sim {
namespace {

/// Each takes a few of the 65,530 mappings that Linux allows a process.
constexpr int most_views = 4096;
/// A look at the page table takes time in proportion.
constexpr std::size_t most_viewed_bytes = std::size_t{1} << 30;

constinit int live_views = 0;

std::unique_ptr<HostView> make_view(std::size_t size) {
  const auto pages = platform::map_mirrored_pages(round_up(size, platform::page_size()));
  return pages ? std::make_unique<HostView>(*pages, size) : nullptr;
}

/// An emulator or a sandbox may take all of the calls, and keep no such record.
bool os_records_touches() {
  const std::size_t page = platform::page_size();
  const std::unique_ptr<HostView> view = make_view(2 * page);
  if (!view) return false;
  const HostView::Pages first{0, page};
  const HostView::Pages second{page, 2 * page};
  const auto host_reads = [&view](std::size_t at) { return *static_cast<volatile std::byte*>(view->for_host() + at); };
  std::fill_n(view->for_device(), 2 * page, std::byte{1});
  if (!view->set_isolated(second, true) || host_reads(0) != std::byte{1}) return false;
  if (view->touched(first) != true || view->touched(second) != false) return false;
  return view->forget_touches(first) && view->touched(first) == false && host_reads(0) == std::byte{1};
}

}  // namespace

std::unique_ptr<HostView> HostView::create(std::size_t size) {
  static const bool works = os_records_touches();
  return works && size <= most_viewed_bytes && live_views < most_views ? make_view(size) : nullptr;
}

HostView::HostView(platform::MirroredPages pages, std::size_t size)
    : pages_(pages),
      size_(size),
      history_(all_pages().size() / platform::page_size()),
      untouched_pages_(history_.size()) {
  ++live_views;
}

HostView::~HostView() {
  platform::release_pages(pages_.watched, all_pages().size());
  platform::release_pages(pages_.mirror, all_pages().size());
  --live_views;
}

HostView::Pages HostView::all_pages() const { return {0, round_up(size_, platform::page_size())}; }

HostView::Pages HostView::pages_within(std::size_t offset, std::size_t size) const {
  const std::size_t begin = round_up(offset, platform::page_size());
  const std::size_t end = offset + size == size_ ? all_pages().end : round_down(offset + size, platform::page_size());
  return {begin, std::max(begin, end)};
}

bool HostView::forget_touches(Pages pages) {
  note_first_touches(pages);
  return platform::forget_touches(for_host() + pages.begin, pages.size());
}

bool HostView::set_isolated(Pages pages, bool isolated) const {
  return platform::set_isolated(for_host() + pages.begin, pages.size(), isolated);
}

std::optional<bool> HostView::touched(Pages pages) const {
  const std::optional<std::vector<bool>> each = platform::touched_pages(for_host() + pages.begin, pages.size());
  if (!each) return std::nullopt;
  return std::find(each->begin(), each->end(), true) != each->end();
}

void HostView::note_first_touches(Pages pages) {
  if (untouched_pages_ == 0) return;
  const auto by_host = platform::touched_pages(for_host() + pages.begin, pages.size());
  // The OS forgets touches by itself when it is short of memory. But a page that the GPU did not make is the host's.
  const auto by_device = platform::touched_pages(for_device() + pages.begin, pages.size());
  const auto resident = platform::resident_pages(for_device() + pages.begin, pages.size());
  const bool is_known = by_host && by_device && resident;
  const std::size_t first = pages.begin / platform::page_size();
  const std::size_t count = pages.size() / platform::page_size();
  for (std::size_t i = 0; i < count; ++i) {
    const bool may_be_touched = !is_known || (*by_host)[i] || ((*resident)[i] && !(*by_device)[i]);
    if (!may_be_touched || history_[first + i] != Page::untouched) continue;
    history_[first + i] = Page::touched;
    --untouched_pages_;
  }
}

std::vector<HostView::Pages> HostView::take_first_touches() {
  note_first_touches(all_pages());
  const std::size_t page = platform::page_size();
  std::vector<Pages> runs;
  for (auto next = std::ranges::find(history_, Page::touched); next != history_.end();) {
    const auto end = std::find_if(next, history_.end(), [](Page state) { return state != Page::touched; });
    std::fill(next, end, Page::reported);
    runs.push_back({static_cast<std::size_t>(next - history_.begin()) * page,
                    static_cast<std::size_t>(end - history_.begin()) * page});
    next = std::find(end, history_.end(), Page::touched);
  }
  return runs;
}

}  // namespace cushim::sim
