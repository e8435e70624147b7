#include "device/coverage.hpp"

#include <algorithm>

#include "cli/tracefile.hpp"
#include "device/gpu.hpp"
#include "platform/files.hpp"
#include "ptx/execute/messages.hpp"
#include "ptx/program.hpp"

namespace cushim::sim {
namespace {

bool wants_coverage() { return !gpu().config.coverage_file.empty(); }

/// The count of a line is that of its busiest instruction.
class SourceLineCounts {
 public:
  explicit SourceLineCounts(const ptx::Program& program) : program_(program) {}

  /// Each call that the instruction was inlined at has run with it.
  void add(const ptx::Instruction& instruction, std::uint64_t threads) {
    for (std::uint32_t at = instruction.source_line; at != 0; at = program_.source_lines[at].inlined_at) {
      const ptx::SourceLine& source = program_.source_lines[at];
      if (source.line == 0) continue;  // the compiler's own code
      std::uint64_t& count = files_[source.file][source.line];
      count = std::max(count, threads);
    }
  }

  void write() const {
    cli::LineCounts users_files;
    for (const auto& [number, lines] : files_) {
      const auto path = program_.files.find(number);
      if (path == program_.files.end() || ptx::is_library_file(path->second)) continue;
      users_files[platform::real_path(platform::absolute(path->second))].insert(lines.begin(), lines.end());
    }
    std::string& file = gpu().config.coverage_file;
    if (users_files.empty() || platform::append_to_file(file, cli::to_tracefile(users_files))) return;
    report_problem({ProblemKind::setup, "cannot write the coverage to " + file});
    file.clear();
  }

 private:
  const ptx::Program& program_;
  std::map<std::uint32_t, cli::LineCounts::mapped_type> files_;  ///< by the number that .file gives
};

}  // namespace

void list_source_lines(const ptx::Module& code) {
  if (!wants_coverage()) return;
  SourceLineCounts lines(code.program());
  for (const ptx::Instruction& instruction : code.program().code) lines.add(instruction, 0);
  lines.write();
}

ThreadCounts make_thread_counts(const ptx::Module& code) {
  return ThreadCounts(wants_coverage() ? code.instruction_count() : 0);
}

void count_source_lines(const ptx::Module& code, const ThreadCounts& counts) {
  if (!wants_coverage()) return;
  SourceLineCounts lines(code.program());
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) lines.add(code.program().code[i], counts[i]);
  }
  lines.write();
}

}  // namespace cushim::sim
