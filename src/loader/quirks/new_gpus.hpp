// A release from before a GPU has no code for it. It runs through the driver's JIT if at all, so a later one is better.
#pragma once

#include "loader/quirks/rules.hpp"

namespace cushim::loader {

/// Defers a copy whose name or wheel shows it to be such a release. Where neither tells, it asks for a trial.
void weigh_release_against_gpu(Plan& plan, const Host& host);
/// An error if that version is from before the host's newest GPU.
Result<void> check_release_against_gpu(const Plan& plan, const Version& version, const Host& host);

}  // namespace cushim::loader
