// The parts of a Report, which a probe gathers one by one.
#pragma once

#include "loader/checks/selection.hpp"
#include "loader/settings.hpp"

namespace cushim::loader {

/// With the driver, if one of them needs it.
LibraryMask mask_to_load(const std::set<Library>& libraries);
Finding report_on(Library library, Goal goal);
Report report(LibraryMask to_load);
/// Fills in the settings' warnings and the environment.
void add_settings(Report& report, const Settings& in_force);

}  // namespace cushim::loader
