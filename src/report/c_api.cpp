// The report's part of cushim.h.
#include "base/c_text.hpp"
#include "cushim/cushim.h"
#include "cushim/report.hpp"

char* cushim_report_json() {
  return cushim::text_for_c([] { return cushim::report().to_json(); });
}

char* cushim_probe_json(int deadline_milliseconds) {
  const std::chrono::milliseconds deadline(deadline_milliseconds);
  return cushim::text_for_c([=] { return cushim::probe_isolated(deadline).to_json(); });
}
