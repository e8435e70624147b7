#include "cli/tracefile.hpp"

#include <limits>
#include <stdexcept>

#include "platform/files.hpp"

namespace cushim::cli {
namespace {

LineCounts sum_of_records(std::string_view text) {
  LineCounts files;
  std::string path;
  for (const std::string& line : split(text, "\n")) {
    if (line.starts_with("SF:")) path = line.substr(3);
    const std::vector<std::string> fields = split(line, ":,");
    if (fields.size() != 3 || fields[0] != "DA") continue;
    const std::optional<std::uint64_t> number = parse_number(fields[1]);
    const std::optional<std::uint64_t> count = parse_number(fields[2]);
    if (number && count) files[path][*number] += *count;
  }
  return files;
}

}  // namespace

bool merge_tracefile(const std::string& path) {
  if (!platform::is_file(path)) return true;  // a pipe has passed the records on as they came
  const std::optional<std::string> text = platform::read_file(path, std::numeric_limits<std::size_t>::max());
  if (!text) throw std::runtime_error("cannot read the coverage in " + path);
  LineCounts files = sum_of_records(*text);
  // genhtml stops at a source that it cannot read, such as one that was only ever a string.
  std::erase_if(files, [](const auto& file) { return !platform::is_file(file.first); });

  // The file behind standard output is never emptied, and so keeps its records too.
  platform::append_to_file(path, {}, platform::Existing::discard);
  if (platform::status(path).size == 0 && !platform::append_to_file(path, to_tracefile(files)))
    throw std::runtime_error("cannot write the coverage to " + path);
  return !files.empty();
}

}  // namespace cushim::cli
