// The headers that belong to a copy of NVRTC: the runtime's, such as cuda_fp16.h, and CCCL's.
#pragma once

#include <string>
#include <vector>

#include "cushim/availability.hpp"

namespace cushim::detail {

/// In the order in which they are searched. Empty where none is installed.
std::vector<std::string> own_header_folders(const std::string& nvrtc_path);

/// From 13.3 on, NVRTC carries them inside itself. This unpacks them into the disk cache's folder, once. With no such
/// folder they are temporary, and go with this object.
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
