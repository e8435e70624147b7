// A hash table that is read without a lock. Entries are only added, and live as long as the process.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <string>
#include <string_view>

namespace cushim::detail {

struct KernelName {
  int device;
  std::string_view key;
  std::string_view entry;

  std::size_t hash() const noexcept {
    const std::hash<std::string_view> of;
    return (of(key) * 31 + of(entry)) * 31 + static_cast<std::size_t>(device);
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
    std::unique_ptr<Node> node(new Node{hash, name.device, std::string(name.key), std::string(name.entry),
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
    Value value;
    Node* next;
  };

  static Value* find_from(Node* node, const KernelName& name, std::size_t hash) noexcept {
    for (; node; node = node->next) {
      if (node->hash == hash && node->device == name.device && node->key == name.key && node->entry == name.entry) {
        return &node->value;
      }
    }
    return nullptr;
  }

  // Untouched pages cost nothing, and 100,000 kernels still make chains of six.
  std::array<std::atomic<Node*>, 16384> buckets_{};
};

}  // namespace cushim::detail
