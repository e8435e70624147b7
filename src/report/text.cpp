#include "base/text.hpp"
#include "cushim/report.hpp"

namespace cushim {
namespace {

enum Color { red = 31, green = 32, yellow = 33 };

std::string paint(std::string_view text, Color color, TextStyle style) {
  return style.color ? cat("\033[", color, "m", text, "\033[0m") : std::string(text);
}

std::string where(const LibraryInfo& info) {
  return printable(cat(info.path, " (", info.simulated ? "simulated, " : "", "via ", info.found_via, ")"));
}

std::string library_text(Library library, const LibraryReport& found, TextStyle style) {
  if (!found.error && !found.info) return {};
  std::string text = cat(to_string(library), ": ");
  if (const auto& error = found.error) {
    text += cat(paint("unavailable", red, style), " (", to_string(error->reason()), ")\n");
    // The driver's own lines have said why.
    const bool secondary = error->reason() == Reason::needs_driver;
    if (!secondary) text += cat("  ", printable(error->message()), "\n");
    if (!secondary && !error->hint().empty()) text += cat("  hint: ", printable(error->hint()), "\n");
    if (secondary && !found.info) text += "  no usable copy is installed\n";
    if (found.info) text += cat("  installed: ", where(*found.info), "\n");
  } else if (found.located_only) {
    text += cat("found at ", where(*found.info), ", and not loaded\n");
  } else {
    text += cat(paint(to_string(found.info->version), green, style), " at ", where(*found.info), "\n");
  }
  for (const TriedFile& file : found.tried) {
    if (style.verbose) text += cat("  tried ", printable(file.path), ": ", printable(file.outcome), "\n");
  }
  return text;
}

}  // namespace

std::string Report::to_text(TextStyle style) const {
  std::string text;
  for (const Library library : known_libraries) text += library_text(library, (*this)[library], style);
  for (const DeviceInfo& device : devices) {
    text += cat("device ", device.ordinal, ": ", printable(device.name), ", sm_", device.sm(), ", ",
                device.multiprocessors, " multiprocessors, ", device.total_memory >> 20, " MiB\n");
  }
  for (const std::string& warning : warnings)
    text += cat(paint("warning", yellow, style), ": ", printable(warning), "\n");
  if (!environment.empty()) text += "environment:\n";
  for (const auto& [name, value] : environment) text += cat("  ", printable(name), "=", printable(value), "\n");
  return text;
}

}  // namespace cushim
