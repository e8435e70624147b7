// The parts of a Report, which a probe gathers one by one.
#pragma once

#include "cushim/report.hpp"
#include "loader/settings.hpp"

namespace cushim::loader {

LibraryReport report_on(Library library);
/// Fills in the warnings and the environment.
void add_settings(Report& report, const Settings& in_force);

}  // namespace cushim::loader
