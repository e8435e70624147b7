// Tells which pages of pinned or managed memory the host has touched.
//
// The program has the memory at one address, and the simulated GPU uses another. So whatever the OS has noted of the
// first is the host's doing.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "platform/pages.hpp"

namespace cushim::sim {

class HostView {
 public:
  /// A run of whole pages, in bytes from the start.
  struct Pages {
    std::size_t begin = 0;
    std::size_t end = 0;

    std::size_t size() const { return end - begin; }
    friend bool operator==(const Pages&, const Pages&) = default;
  };

  /// Zeroed memory. Null where the OS cannot watch it, or if there is too much to watch.
  static std::unique_ptr<HostView> create(std::size_t size);
  HostView(platform::MirroredPages pages, std::size_t size);
  HostView(const HostView&) = delete;
  HostView& operator=(const HostView&) = delete;
  ~HostView();

  std::byte* for_host() const { return pages_.watched; }
  std::byte* for_device() const { return pages_.mirror; }

  Pages all_pages() const;
  /// Those that hold nothing but bytes of the range. There may be none.
  Pages pages_within(std::size_t offset, std::size_t size) const;

  /// From now on, touched() says only what happens anew. False if it cannot.
  bool forget_touches(Pages pages);
  /// A touch may count for the pages around it too, but not across the edge of isolated ones. False if it fails.
  bool set_isolated(Pages pages, bool isolated) const;
  /// Nothing if the OS will not say.
  std::optional<bool> touched(Pages pages) const;
  /// The pages that the host may have touched since the last call, and never before. Forgetting does not affect it.
  std::vector<Pages> take_first_touches();

 private:
  enum class Page : char { untouched, touched, reported };

  void note_first_touches(Pages pages);

  platform::MirroredPages pages_;
  std::size_t size_;
  std::vector<Page> history_;
  std::size_t untouched_pages_;
};

}  // namespace cushim::sim
