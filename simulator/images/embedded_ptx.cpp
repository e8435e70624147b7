#include "images/embedded_ptx.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "base/text.hpp"
#include "common/failure.hpp"
#include "images/line_table.hpp"

namespace cushim::sim::code {
namespace {

/// The source line of each PTX line that became machine code.
using SourceLines = std::map<std::uint64_t, LineTable::Row>;

struct LineMap {
  std::vector<std::string> source_files;
  std::map<std::string, SourceLines, std::less<>> by_section;
};

/// One table leads from machine code to the source, and the other from machine code to the PTX.
LineMap join_line_tables(const Cubin& cubin) {
  LineTable source = read_line_table(cubin, ".debug_line");
  const LineTable ptx = read_line_table(cubin, ".nv_debug_line_sass");
  LineMap map;
  for (auto row = ptx.rows.begin(); row != ptx.rows.end(); ++row) {
    const auto& [address, ptx_place] = *row;
    const auto next = std::next(row);
    if (next != ptx.rows.end() && next->first == address) continue;
    const auto after = source.rows.upper_bound(address);
    if (after == source.rows.begin()) continue;
    const auto& [source_address, source_place] = *std::prev(after);
    if (source_address.function != address.function || source_place.file == 0) continue;
    if (source_place.line > std::numeric_limits<int>::max()) continue;
    // A cubin of one input does not name its section of PTX.
    const std::string section = ptx_place.file == 0 ? ".nv_debug_ptx_txt" : ptx.files[ptx_place.file].substr(0, 64);
    map.by_section[section].emplace(ptx_place.line, source_place);
  }
  map.source_files = std::move(source.files);
  return map;
}

/// ptxas has left the escapes of the path in place.
std::string file_directive(std::size_t number, std::string_view path) {
  std::string escaped;
  for (const char letter : path) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain = byte >= ' ' && byte <= '~' && letter != '"';
    escaped += is_plain ? cat(letter) : cat("\\", byte / 64, byte / 8 % 8, byte % 8);
  }
  return cat(".file ", number, " \"", escaped, "\"\n");
}

/// Whether a directive may follow this line.
bool ends_statement(std::string_view line) {
  const std::string_view code = line.substr(0, line.find("//"));
  const std::size_t last = code.find_last_not_of(" \t\r");
  if (last == std::string_view::npos) return false;
  return code[last] == ';' || code[last] == ':' || (last == 0 && (code[0] == '{' || code[0] == '}'));
}

/// The linker joins sections of one name, so an input that it was given twice stands twice in its section.
std::string_view first_copy(std::string_view section) {
  constexpr std::string_view directive{"\0.version ", 10};
  const std::size_t first = section.find(directive.substr(1));
  const std::size_t second = section.find(directive, first);
  if (second == std::string_view::npos) return section;
  const std::string_view copy = section.substr(0, second + 1 - first);
  return section.substr(copy.size()).starts_with(copy) ? copy : section;
}

/// Each .loc stood on what is now the last blank line before its instructions.
std::string restore_lines(std::string_view section, const SourceLines& lines, const std::vector<std::string>& files) {
  std::string text;
  std::set<std::size_t> files_used;
  std::size_t last_blank = std::string::npos;  // in `text`, unless it has been filled
  bool between_statements = false;
  bool after_label = false;  // until the block's first instruction that has a line
  for (std::uint64_t number = 1; !section.empty(); ++number) {
    const std::string_view line = section.substr(0, section.find('\0'));
    section.remove_prefix(std::min(line.size() + 1, section.size()));
    // What ptxas has folded away has no line. After a label it must not get that of a branch which did not run.
    const bool keeps_blank = after_label && last_blank != std::string::npos;
    if (line.empty() && between_statements && !keeps_blank) last_blank = text.size();
    if (!line.empty()) between_statements = ends_statement(line);
    const bool starts_block = line.ends_with(':') && contains(line, "BB");  // as LLVM names a branch's target
    if (starts_block) after_label = true;
    if (starts_block || line == "{") last_blank = std::string::npos;
    text += line;
    text += '\n';
    const auto place = lines.find(number);
    if (place == lines.end() || line.starts_with('.')) continue;
    after_label = false;
    if (last_blank == std::string::npos) continue;
    text.insert(last_blank, cat(".loc ", place->second.file, " ", place->second.line, " 0"));
    files_used.insert(place->second.file);
    last_blank = std::string::npos;
  }
  for (const std::size_t file : files_used) text += file_directive(file, files[file]);
  return text;
}

}  // namespace

std::vector<std::string> embedded_ptx(const Cubin& cubin) {
  const std::vector<Cubin::Section> sections = cubin.ptx_sections();
  std::uint64_t bytes = 0;
  for (const Cubin::Section& section : sections) bytes += section.bytes.size();
  if (sections.size() > limits::units || bytes > limits::unpacked_bytes)
    fail_damaged("cubin", cat("it holds over ", limits::units, " inputs or ", limits::unpacked_bytes, " bytes of PTX"));
  if (sections.empty()) return {};

  LineMap map;
  try {
    map = join_line_tables(cubin);
  } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): a GPU runs the code whatever its line tables say
  }
  std::vector<std::string> texts;
  for (const Cubin::Section& section : sections) {
    const SourceLines& lines = map.by_section[std::string(section.name)];
    texts.push_back(restore_lines(first_copy(section.bytes.bytes()), lines, map.source_files));
  }
  return texts;
}

}  // namespace cushim::sim::code
