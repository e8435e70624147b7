// The only ways in which cushim writes anything. Call them with no lock held: a sink may call cushim.
#pragma once

#include <string>
#include <string_view>

#include "loader/common/settings.hpp"

namespace cushim::loader {

bool is_tracing();
/// A decision: for the sink, and for stderr under CUSHIM_LOG.
void trace(std::string_view line) noexcept;
void trace(const Settings& in_force, std::string_view line) noexcept;
/// A failed release: for the sink, or for stderr where there is none.
void complain(std::string_view line) noexcept;

/// While one lives, it gets the log in place of the sink and stderr. A probe's child tells its parent through one.
class LogListener {
 public:
  LogListener();
  LogListener(const LogListener&) = delete;
  LogListener& operator=(const LogListener&) = delete;
  virtual ~LogListener();

  virtual void on_line(std::string_view line) = 0;
  /// Code of that file is about to run, so a crash or a hang from now on is the file's.
  virtual void on_entering(const std::string& path) = 0;
};

/// Tells the listener, if there is one.
void announce_entering(const std::string& path);

}  // namespace cushim::loader
