// The operator new and delete of a stand-in that has its own, private copy of the C++ runtime.
//
// Strings and vectors pass between a test and the simulated driver, and the one frees what the other allocated. So
// where the process has these operators, which may be a sanitizer's or the program's own, a stand-in must use them too.
#include <dlfcn.h>

#include <cstdlib>
#include <new>

namespace {

struct Allocator {
  void* (*allocate)(std::size_t) = std::malloc;
  void (*deallocate)(void*) = std::free;
};

/// The operators that are defined below are not exported, so dlsym does not find those.
Allocator find_allocator() {
  void* const allocate = dlsym(RTLD_DEFAULT, "_Znwm");
  void* const deallocate = dlsym(RTLD_DEFAULT, "_ZdlPv");
  if (!allocate || !deallocate) {
    dlerror();  // the failure is not the program's to see
    return {};
  }
  return {reinterpret_cast<void* (*)(std::size_t)>(allocate), reinterpret_cast<void (*)(void*)>(deallocate)};
}

const Allocator& allocator() {
  static const Allocator found = find_allocator();
  return found;
}

// The look-up takes the dynamic loader's lock, so it is made as the stand-in loads, and never under the driver's lock.
[[maybe_unused]] const Allocator& found_at_load = allocator();

}  // namespace

void* operator new(std::size_t size) {
  void* const memory = allocator().allocate(size > 0 ? size : 1);
  if (!memory) throw std::bad_alloc();
  return memory;
}

void operator delete(void* memory) noexcept { allocator().deallocate(memory); }

void operator delete(void* memory, std::size_t) noexcept { allocator().deallocate(memory); }
