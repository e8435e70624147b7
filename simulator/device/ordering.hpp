// "Happens before", for streams, events, graphs and the host alike.
//
// It is a vector clock over chains of operations. An operation continues the chain of one that it waits for where it
// can, and clocks share their structure, so the cost stays near linear however many streams there are.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

namespace cushim::sim {

/// One operation's place in the ordering. The default one comes before everything.
struct Moment {
  std::uint32_t chain = 0;
  std::uint32_t position = 0;

  friend bool operator==(const Moment&, const Moment&) = default;
};

/// Some moments, and all that happens before them. It is cheap to copy.
class Clock {
 public:
  /// Whether `moment` happens before this clock's latest moments, or is one of them.
  bool includes(Moment moment) const;
  /// `other` has not been joined since it last advanced.
  void join(const Clock& other);
  /// Adds a new moment, which comes after all that the clock includes.
  Moment advance();
  /// The same on the host's own chain, which no operation continues.
  void advance_host();

  struct Node;

 private:
  Moment advance_on(std::uint32_t chain);

  Moment latest_;                           ///< kept out of the tree, so that a stream's next operation copies nothing
  std::shared_ptr<const Node> tree_;        ///< the last position in each other chain
  std::optional<Moment> basis_ = Moment{};  ///< comes after all of the tree, which a clock that includes it can skip
  bool joined_ = false;                     ///< not all of it comes before `latest_`
};

}  // namespace cushim::sim
