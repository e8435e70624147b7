#include "kernels/bundled_headers.hpp"

#include <random>

#include "base/text.hpp"
#include "kernels/disk_cache.hpp"
#include "loader/bindings.hpp"
#include "platform/files.hpp"
#include "platform/process.hpp"

namespace cushim::detail {

BundledHeaders::BundledHeaders(Version nvrtc) {
  if (!nv::nvrtcInstallBundledHeaders.exists()) return;
  const std::optional<DiskCache> cache = DiskCache::open();
  if (cache && unpack_into(platform::join(cache->folder(), cat("nvrtc-", to_string(nvrtc), "-headers")))) return;

  std::random_device random;
  const std::string fresh = platform::join(platform::temporary_folder(), cat("cushim-", hex(random()), hex(random())));
  if (platform::exists(fresh) || !platform::make_private_folder(fresh)) return;
  temporary_ = fresh;
  unpack_into(temporary_);
}

BundledHeaders::~BundledHeaders() {
  if (!temporary_.empty()) nv::nvrtcRemoveBundledHeaders.status(temporary_.c_str(), nullptr);
}

bool BundledHeaders::unpack_into(const std::string& folder) {
  constexpr unsigned skip_if_exists = 0;
  if (nv::nvrtcInstallBundledHeaders.status(folder.c_str(), skip_if_exists, nullptr) != 0) return false;
  folder_ = platform::real_path(folder);
  return true;
}

std::vector<std::string> BundledHeaders::folders() const {
  if (folder_.empty()) return {};
  return {folder_, platform::join(folder_, "cccl")};
}

}  // namespace cushim::detail
