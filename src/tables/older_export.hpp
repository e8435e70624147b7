// What the drop-in's entry points for older headers are made of.
#pragma once

#include <atomic>

#include "loader/exports.hpp"

namespace cushim::api {

class OlderExport {
 public:
  constexpr OlderExport(Library library, const char* name) : library_(library), name_(name) {}

  template <class Status, class... Arguments>
  Status call(Status absent, Status missing, Arguments... arguments) {
    void* function = function_.load(std::memory_order_acquire);
    if (!function) {
      const detail::FoundExport found = detail::find_export(library_, name_);
      if (!found.function) return found.has_library ? missing : absent;
      function = found.function;
      function_.store(function, std::memory_order_release);
    }
    return reinterpret_cast<Status (*)(Arguments...)>(function)(arguments...);
  }

 private:
  Library library_;
  const char* name_;
  std::atomic<void*> function_ = nullptr;
};

}  // namespace cushim::api
