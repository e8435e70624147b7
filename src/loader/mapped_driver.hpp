// Questions for a driver that is already in the process, whoever loaded it. None loads or starts one.
#pragma once

namespace cushim::loader {

/// Whether cuInit has succeeded, by cushim's call or by the host program's.
bool host_started_driver() noexcept;
bool thread_has_context() noexcept;

}  // namespace cushim::loader
