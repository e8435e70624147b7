// The simulated driver's JIT compiler: from an image to code that a device can run.
#pragma once

#include <functional>

#include "common/failure.hpp"
#include "common/profiles.hpp"
#include "images/image.hpp"
#include "ptx/ptx.hpp"

namespace cushim::sim {

/// Takes the reason for which code is refused. Where there is none, the reason is printed.
using ErrorLog = std::function<void(std::string_view)>;

ptx::Module compile(const code::Image& image, const Profile& profile, const ErrorLog& log);

/// The current context's device. With no context, the first that the image has PTX for, or else the first.
int device_for(const code::Image& image);

// The steps of compile(), for the linker.

/// A GPU would run machine code in place of precompiled code, so the driver need not know its PTX's version.
ptx::Target target_for(const Profile& profile, bool is_precompiled);
[[noreturn]] void refuse_code(int status, const std::string& reason, const ErrorLog& log);

/// Runs a reader of images, and shows the reason if it refuses one.
template <class Read>
auto read_or_refuse(const ErrorLog& log, const Read& read) {
  try {
    return read();
  } catch (const Failure& failure) {
    refuse_code(failure.status, failure.message, log);
  }
}

}  // namespace cushim::sim
