#include "loader/common/log.hpp"

#include "base/exceptions.hpp"
#include "base/text.hpp"
#include "platform/process.hpp"

namespace cushim::loader {
namespace {

constinit LogListener* listener = nullptr;
// An answer that is not cached is traced each time, so a sink that asks for it would never return.
constinit thread_local bool inside_sink = false;

void write_line(const Settings& in_force, std::string_view line, bool to_stderr) {
  if (listener) return listener->on_line(line);
  const std::string text = printable(line);
  if (to_stderr) platform::write_to_stderr(cat("[cushim] ", text, "\n"));
  if (!in_force.options->log_sink || inside_sink) return;
  inside_sink = true;
  ignore_exceptions([&] { in_force.options->log_sink(text); });
  inside_sink = false;
}

}  // namespace

bool is_tracing() { return listener || settings().trace || settings().options->log_sink; }

void trace(const Settings& in_force, std::string_view line) noexcept {
  ignore_exceptions([&] { write_line(in_force, line, in_force.trace); });
}

void trace(std::string_view line) noexcept {
  ignore_exceptions([&] { trace(settings(), line); });
}

void complain(std::string_view line) noexcept {
  ignore_exceptions([&] { write_line(settings(), line, settings().trace || !settings().options->log_sink); });
}

LogListener::LogListener() { listener = this; }

LogListener::~LogListener() { listener = nullptr; }

void announce_entering(const std::string& path) {
  if (listener) listener->on_entering(path);
}

}  // namespace cushim::loader
