// The parts of a Report, which a probe gathers one by one.
#pragma once

#include "base/json.hpp"
#include "loader/common/settings.hpp"
#include "loader/load.hpp"

namespace cushim::detail {

/// What to do about a library, for a report that is to load those. That takes the driver too, if one of them needs it.
loader::Goal goal_for(Library library, const std::set<Library>& to_load);
loader::Verdict report_on(Library library, loader::Goal goal);
/// Fills in the settings' warnings and the environment.
void add_settings(Report& report, const loader::Settings& in_force);
/// For Report::to_json(), and for the doctor, which adds its checks.
Json report_json(const Report& report);

}  // namespace cushim::detail
