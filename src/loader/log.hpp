// The only two ways in which cushim writes anything. Call them with no lock held: a sink may call cushim.
#pragma once

#include <string_view>

#include "cushim/function_ref.hpp"
#include "loader/settings.hpp"

namespace cushim::loader {

bool is_tracing();
/// A decision: for the sink, and for stderr under CUSHIM_LOG.
void trace(std::string_view line) noexcept;
void trace(const Settings& in_force, std::string_view line) noexcept;
/// A failed release: for the sink, or for stderr where there is none.
void complain(std::string_view line) noexcept;

/// In a probe's child, sends each line to the parent in place of the sink.
void divert_log(const detail::FunctionRef<void(std::string_view)>* to);

}  // namespace cushim::loader
