// A hash table that is read without a lock. Entries are only added, and live as long as the process.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "cushim/compile.hpp"

namespace cushim::detail {

struct KernelName {
  int device;
  std::string_view key;
  std::string_view entry;
  const CudaSource* source;  ///< null where a builder gives the code

  /// Embedded headers are left out: they are long, and mostly the same.
  std::size_t hash() const noexcept {
    const std::hash<std::string_view> of;
    std::size_t mixed = (of(key) * 31 + of(entry)) * 31 + static_cast<std::size_t>(device);
    if (!source) return mixed;
    for (const std::string& option : source->options) mixed = mixed * 31 + of(option);
    return mixed * 31 + of(source->code);
  }
};

template <class Value>
class GrowingTable {
 public:
  Value* find(const KernelName& name) const noexcept {
    const std::size_t hash = name.hash();
    return find_from(buckets_[hash % buckets_.size()].load(std::memory_order_acquire), name, hash);
  }

  /// The value under that name: an earlier one, or else one made from `arguments`.
  template <class... Arguments>
  Value& find_or_add(const KernelName& name, const Arguments&... arguments) {
    const std::size_t hash = name.hash();
    std::atomic<Node*>& bucket = buckets_[hash % buckets_.size()];
    const auto source = name.source ? std::optional(*name.source) : std::nullopt;
    std::unique_ptr<Node> node(new Node{hash, name.device, std::string(name.key), std::string(name.entry), source,
                                        Value(arguments...), bucket.load()});
    do {
      if (Value* earlier = find_from(node->next, name, hash)) return *earlier;
    } while (!bucket.compare_exchange_strong(node->next, node.get()));
    return node.release()->value;
  }

 private:
  struct Node {
    std::size_t hash;
    int device;
    std::string key;
    std::string entry;
    std::optional<CudaSource> source;
    Value value;
    Node* next;

    bool is_named(const KernelName& name) const noexcept {
      if (device != name.device || key != name.key || entry != name.entry) return false;
      return name.source ? source == *name.source : !source;
    }
  };

  static Value* find_from(Node* node, const KernelName& name, std::size_t hash) noexcept {
    for (; node; node = node->next) {
      if (node->hash == hash && node->is_named(name)) return &node->value;
    }
    return nullptr;
  }

  // Untouched pages cost nothing, and 100,000 kernels still make chains of six.
  std::array<std::atomic<Node*>, 16384> buckets_{};
};

}  // namespace cushim::detail
