// A report as JSON, to which the doctor adds its checks.
#pragma once

#include "base/json.hpp"
#include "cushim/report.hpp"

namespace cushim::detail {

Json report_json(const Report& report);

}  // namespace cushim::detail
