#include "device/ordering.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

namespace cushim::sim {

/// The root holds chain 0. A chain's number spells the path to its node. Nodes never change once they are shared.
struct Clock::Node {
  static constexpr std::uint32_t fan_out = 4;

  std::uint32_t position = 0;
  std::array<std::shared_ptr<const Node>, fan_out> children;

  friend bool operator==(const Node&, const Node&) = default;
};

namespace {

using Tree = std::shared_ptr<const Clock::Node>;

constexpr std::uint32_t host_chain = 0;
constexpr std::uint32_t fan_out = Clock::Node::fan_out;

std::vector<std::uint32_t>& chain_lengths() {
  static auto& lengths = *new std::vector<std::uint32_t>(1);
  return lengths;
}

bool can_be_continued(Moment moment) {
  return moment.chain != host_chain && chain_lengths()[moment.chain] == moment.position;
}

std::uint32_t position_in(const Tree& tree, std::uint32_t path) {
  const Clock::Node* node = tree.get();
  for (; node && path != 0; path = (path - 1) / fan_out) node = node->children[(path - 1) % fan_out].get();
  return node ? node->position : 0;
}

Tree with_position(const Tree& tree, std::uint32_t path, std::uint32_t position) {
  Clock::Node node = tree ? *tree : Clock::Node{};
  if (path == 0) {
    node.position = position;
  } else {
    Tree& child = node.children[(path - 1) % fan_out];
    child = with_position(child, (path - 1) / fan_out, position);
  }
  return std::make_shared<const Clock::Node>(std::move(node));
}

Tree with_moment(const Tree& tree, Moment moment) {
  if (position_in(tree, moment.chain) >= moment.position) return tree;
  return with_position(tree, moment.chain, moment.position);
}

Tree merged(const Tree& left, const Tree& right) {
  if (!right || left == right) return left;
  if (!left) return right;
  Clock::Node node;
  node.position = std::max(left->position, right->position);
  for (std::size_t i = 0; i < fan_out; ++i) node.children[i] = merged(left->children[i], right->children[i]);
  if (node == *left) return left;
  if (node == *right) return right;
  return std::make_shared<const Clock::Node>(std::move(node));
}

}  // namespace

bool Clock::includes(Moment moment) const {
  if (moment.chain == latest_.chain && moment.position <= latest_.position) return true;
  return moment.position <= position_in(tree_, moment.chain);
}

void Clock::join(const Clock& other) {
  if (includes(other.latest_)) return;
  const bool continues = can_be_continued(latest_);
  if (!continues && !joined_ && other.includes(latest_)) {
    *this = other;
    return;
  }

  if (basis_ && other.includes(*basis_)) {
    tree_ = other.tree_;
    basis_ = other.latest_;
  } else {
    if (!other.basis_ || !includes(*other.basis_)) tree_ = merged(tree_, other.tree_);
    basis_.reset();
  }
  if (continues) {
    tree_ = with_moment(tree_, other.latest_);
  } else {
    tree_ = with_moment(tree_, std::exchange(latest_, other.latest_));
    basis_.reset();
  }
  joined_ = true;
}

Moment Clock::advance() {
  if (can_be_continued(latest_)) return advance_on(latest_.chain);
  // Any chain will do whose end comes before. Without this, each stream that ever was would keep a chain.
  constexpr int most_tries = 4;
  static constinit std::uint32_t candidate = host_chain;
  for (int tries = 0; tries < most_tries; ++tries) {
    if (candidate != host_chain && includes({candidate, chain_lengths()[candidate]})) return advance_on(candidate);
    candidate = static_cast<std::uint32_t>((candidate + 1) % chain_lengths().size());
  }
  chain_lengths().push_back(0);
  return advance_on(static_cast<std::uint32_t>(chain_lengths().size() - 1));
}

void Clock::advance_host() { advance_on(host_chain); }

Moment Clock::advance_on(std::uint32_t chain) {
  if (chain != latest_.chain) {
    tree_ = with_moment(tree_, latest_);
    basis_ = joined_ ? std::nullopt : std::optional(latest_);
  }
  latest_ = {chain, ++chain_lengths()[chain]};
  if (!basis_) basis_ = latest_;
  joined_ = false;
  return latest_;
}

}  // namespace cushim::sim
