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

/// By the number that .file gives.
using FileCounts = std::map<std::uint32_t, cli::LineCounts::mapped_type>;

/// The count of a line is that of its busiest instruction. Each call that an instruction was inlined at has run with
/// it.
void add_lines(FileCounts& files, const ptx::Program& program, ptx::Op op, std::uint64_t threads) {
  for (std::uint32_t at = op.source_line; at != 0; at = program.source_lines[at].inlined_at) {
    const ptx::SourceLine& source = program.source_lines[at];
    if (source.line == 0) continue;  // the compiler's own code
    std::uint64_t& count = files[source.file][source.line];
    count = std::max(count, threads);
  }
}

void write_lines(const FileCounts& files, const ptx::Program& program) {
  cli::LineCounts users_files;
  for (const auto& [number, lines] : files) {
    const auto path = program.files.find(number);
    if (path == program.files.end() || ptx::is_library_file(path->second)) continue;
    users_files[platform::real_path(platform::absolute(path->second))].insert(lines.begin(), lines.end());
  }
  std::string& file = gpu().config.coverage_file;
  if (users_files.empty() || platform::append_to_file(file, cli::to_tracefile(users_files))) return;
  report_problem({ProblemKind::setup, "cannot write the coverage to " + file});
  file.clear();
}

}  // namespace

void list_source_lines(const ptx::Module& code) {
  if (!wants_coverage()) return;
  FileCounts files;
  for (ptx::Op op : code.program().code) add_lines(files, code.program(), op, 0);
  write_lines(files, code.program());
}

ThreadCounts make_thread_counts(const ptx::Module& code) {
  return ThreadCounts(wants_coverage() ? code.instruction_count() : 0);
}

void count_source_lines(const ptx::Module& code, const ThreadCounts& counts) {
  if (!wants_coverage()) return;
  FileCounts files;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) add_lines(files, code.program(), code.program().code[i], counts[i]);
  }
  write_lines(files, code.program());
}

}  // namespace cushim::sim
