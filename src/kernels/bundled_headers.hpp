// From 13.3 on, NVRTC carries the runtime's headers and CCCL inside itself, and unpacks them on request.
#pragma once

#include <string>
#include <vector>

#include "cushim/availability.hpp"

namespace cushim::detail {

/// Unpacks them into the disk cache's folder, once. With no such folder they are temporary, and go with this object.
class BundledHeaders {
 public:
  /// NVRTC must be loaded.
  explicit BundledHeaders(Version nvrtc);
  BundledHeaders(const BundledHeaders&) = delete;
  BundledHeaders& operator=(const BundledHeaders&) = delete;
  ~BundledHeaders();

  /// The folders to search. Empty where this NVRTC carries no headers, or they could not be written.
  std::vector<std::string> folders() const;

 private:
  bool unpack_into(const std::string& folder);

  std::string folder_;
  std::string temporary_;
};

}  // namespace cushim::detail
