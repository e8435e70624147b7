// Process-wide state that is made on first use and left to the OS.
#pragma once

#include <atomic>
#include <memory>

namespace cushim {

/// Unlike a function-local static it has no destructor to run at exit, and no guard that a fork could leave locked.
template <class T>
class Immortal {
 public:
  T* peek() const noexcept { return object_.load(std::memory_order_acquire); }

  /// Keeps the first object that is offered, and returns it.
  T& offer(std::unique_ptr<T> made) noexcept {
    T* first = nullptr;
    return object_.compare_exchange_strong(first, made.get(), std::memory_order_acq_rel) ? *made.release() : *first;
  }

  T& operator*() {
    T* object = peek();
    return object ? *object : offer(std::make_unique<T>());
  }
  T* operator->() { return &**this; }

 private:
  std::atomic<T*> object_{nullptr};
};

/// A shared_ptr to what is never destroyed. Copying it touches no counter.
template <class T>
std::shared_ptr<T> unowned(T& object) noexcept {
  return {std::shared_ptr<T>(), &object};
}

}  // namespace cushim
