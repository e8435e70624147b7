#include "detect/private_bytes.hpp"

#include <utility>

namespace cushim::detect {
namespace {

using ptx::GlobalRun;
using ptx::u64;

/// For two runs that overlap: whether each byte of both is one thread's.
bool have_same_threads(const GlobalRun& a, const GlobalRun& b) {
  if (a.block != b.block || a.is_broadcast || b.is_broadcast) return false;
  const u64 first = std::max(a.host_address, b.host_address);
  const u64 last = std::min(a.bytes().end(), b.bytes().end()) - 1;
  const auto thread_at = [](const GlobalRun& run, u64 byte) { return run.thread_at(byte - run.host_address); };
  const unsigned thread = thread_at(a, first);
  if (thread_at(b, first) != thread) return false;
  return a.element_shift == b.element_shift || (thread_at(a, last) == thread && thread_at(b, last) == thread);
}

}  // namespace

bool PrivateBytes::meets_lasting(const GlobalRun& run) {
  return lasting_writes_.holds_any(run.bytes()) || (run.writes && lasting_reads_.holds_any(run.bytes()));
}

void PrivateBytes::add_lasting(const GlobalRun& run) {
  (run.writes ? lasting_writes_ : lasting_reads_).insert(run.bytes());
}

void PrivateBytes::add(std::span<const GlobalRun> runs) {
  constexpr std::size_t most_listed = 1 << 17;
  for (const GlobalRun& run : runs) {
    if (run.writes && run.is_broadcast) may_race_ = true;
    if (run.is_async) {
      may_race_ = may_race_ || meets_lasting(run);
      add_lasting(run);
    } else {
      (run.writes ? writes_ : reads_).push_back(run);
    }
  }
  if (reads_.size() + writes_.size() < most_listed) return;
  check();
  for (const GlobalRun& run : std::exchange(reads_, {})) add_lasting(run);
  for (const GlobalRun& run : std::exchange(writes_, {})) add_lasting(run);
}

bool PrivateBytes::are_writes_private() {
  const auto comes_first = [](const GlobalRun& a, const GlobalRun& b) {
    return a.host_address != b.host_address ? a.host_address < b.host_address : a.size > b.size;
  };
  std::ranges::sort(writes_, comes_first);
  std::size_t kept = 0;
  for (const GlobalRun& write : writes_) {
    const GlobalRun* before = kept == 0 ? nullptr : &writes_[kept - 1];
    if (!before || before->bytes().end() <= write.host_address) {
      writes_[kept++] = write;
    } else if (write.bytes().end() > before->bytes().end() || !have_same_threads(*before, write)) {
      return false;
    }
  }
  writes_.resize(kept);
  return true;
}

bool PrivateBytes::is_private(const GlobalRun& read) const {
  if (read.bytes().end() <= writes_.front().host_address || read.host_address >= writes_.back().bytes().end())
    return true;
  const auto ends_before = [&](const GlobalRun& write) { return write.bytes().end() <= read.host_address; };
  for (auto write = std::ranges::partition_point(writes_, ends_before); write != writes_.end(); ++write) {
    if (write->host_address >= read.bytes().end()) break;
    if (!have_same_threads(*write, read)) return false;
  }
  return true;
}

void PrivateBytes::check() {
  const auto any_meets_lasting = [this](const std::vector<GlobalRun>& runs) {
    return std::ranges::any_of(runs, [this](const GlobalRun& run) { return meets_lasting(run); });
  };
  if (!lasting_writes_.empty() && any_meets_lasting(reads_)) may_race_ = true;
  if (may_race_ || writes_.empty()) return;
  const bool has_lasting = !lasting_reads_.empty() || !lasting_writes_.empty();
  may_race_ = (has_lasting && any_meets_lasting(writes_)) || !are_writes_private() ||
              !std::ranges::all_of(reads_, [this](const GlobalRun& read) { return is_private(read); });
}

void PrivateBytes::pass_barrier() {
  check();
  reads_.clear();
  writes_.clear();
}

bool PrivateBytes::end_cluster() {
  pass_barrier();
  lasting_reads_.clear();
  lasting_writes_.clear();
  return !std::exchange(may_race_, false);
}

}  // namespace cushim::detect
