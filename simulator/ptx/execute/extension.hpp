// State that a family of instructions keeps in a warp, a block or a cluster.
#pragma once

#include <memory>
#include <vector>

namespace cushim::ptx {

class Extension {
 public:
  virtual ~Extension() = default;
  /// Every thread of the cluster waits or polls. Returns whether it has done something that may let one go on.
  virtual bool on_idle() { return false; }
  /// Every thread of the cluster has ended, and its shared memory is still there.
  virtual void on_exit() {}
};

/// Each is made when it is first asked for, and dropped when the cluster ends.
class Extensions {
 public:
  template <class State, class... Arguments>
  State& get(Arguments&... arguments) {
    static constexpr char key = 0;
    for (const Entry& entry : entries_) {
      if (entry.key == &key) return static_cast<State&>(*entry.state);
    }
    auto state = std::make_unique<State>(arguments...);
    State& made = *state;
    entries_.push_back({&key, std::move(state)});
    return made;
  }

  bool on_idle() {
    bool progress = false;
    // NOLINTNEXTLINE(modernize-loop-convert): a hook may add an entry
    for (std::size_t i = 0; i < entries_.size(); ++i) progress |= entries_[i].state->on_idle();
    return progress;
  }
  void on_exit() {
    // NOLINTNEXTLINE(modernize-loop-convert)
    for (std::size_t i = 0; i < entries_.size(); ++i) entries_[i].state->on_exit();
  }
  void clear() { entries_.clear(); }

 private:
  struct Entry {
    const char* key;
    std::unique_ptr<Extension> state;
  };
  std::vector<Entry> entries_;
};

}  // namespace cushim::ptx
