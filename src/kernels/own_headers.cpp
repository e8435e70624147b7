#include "kernels/own_headers.hpp"

#include <algorithm>
#include <random>

#include "base/text.hpp"
#include "kernels/disk_cache.hpp"
#include "loader/bindings.hpp"
#include "loader/common/catalogue.hpp"
#include "loader/search/patterns.hpp"
#include "loader/search/python.hpp"
#include "platform/files.hpp"
#include "platform/process.hpp"

namespace cushim::detail {
namespace {

using platform::join;
using platform::parent;

class HeaderFolders {
 public:
  /// From CUDA 13 on CCCL has a folder of its own.
  void add(const std::string& include) {
    for (const std::string& folder : {include, join(include, "cccl")}) {
      std::string real = platform::real_path(folder);
      if (platform::exists(real) && std::ranges::count(list, real) == 0) list.push_back(std::move(real));
    }
  }

  /// Each wheel may be in a site folder of its own, as under Bazel and `uv run --with`.
  void add_wheels(const std::string& nvrtc, const std::string& own_site) {
    std::vector<platform::SearchFolder> sites{{own_site, ""}};
    for (const auto& more : {loader::interpreter_sites(), loader::environment_sites()}) {
      sites.insert(sites.end(), more.begin(), more.end());
    }
    // Before CUDA 13 each wheel has a folder of its own. From then on they share one.
    std::vector<std::string> packages{"cuda_runtime", "cuda_cccl", "cuda_nvcc"};
    if (!contains(nvrtc.substr(own_site.size()), loader::entry(Library::nvrtc).wheel)) {
      packages = {cat("cu", loader::major_in_name(platform::file_name(nvrtc)))};
    }
    for (const std::string& package : packages) {
      for (const platform::SearchFolder& site : sites) add(join(site.path, cat("nvidia/", package, "/include")));
    }
  }

  /// The nearest include/ above the library that has CUDA's headers: a toolkit's, conda's or a distribution's.
  void add_toolkit(const std::string& nvrtc) {
    const auto add_if_cuda = [this](const std::string& include) {
      if (!platform::exists(join(include, "cuda_fp16.h"))) return false;
      add(include);
      add(join(include, "targets/x64"));  // where conda keeps CCCL on Windows
      return true;
    };
    const std::string prefix = parent(parent(nvrtc));
    if (add_if_cuda(join(prefix, "include")) || loader::each_match(prefix, "targets/*/include", add_if_cuda)) return;
    // The library is one level deeper in bin/x64 and lib/x86_64-linux-gnu.
    const std::string above = lowercase(platform::file_name(prefix));
    if (above == "bin" || above.starts_with("lib")) add_if_cuda(join(parent(prefix), "include"));
  }

  std::vector<std::string> list;
};

}  // namespace

std::vector<std::string> own_header_folders(const std::string& nvrtc_path) {
  HeaderFolders folders;
  const std::string site = loader::site_of_wheel_file(nvrtc_path);
  if (!site.empty()) folders.add_wheels(nvrtc_path, site);
  if (folders.list.empty()) folders.add_toolkit(platform::real_path(nvrtc_path));
  if (folders.list.empty()) folders.add_toolkit(nvrtc_path);
  return std::move(folders.list);
}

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
