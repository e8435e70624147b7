#include "ptx/execute/messages.hpp"

#include <cstdlib>

#if __has_include(<cxxabi.h>)
#include <cxxabi.h>
#endif

#include "ptx/execute/block.hpp"

namespace cushim::ptx {
namespace {

constexpr std::size_t longest_quotation = 200;

/// On one line, without control characters, and cut short if it is long.
std::string tidied(std::string_view raw) {
  std::string line;
  for (const char letter : raw) {
    if (letter > ' ' && letter <= '~') {
      line += letter;
    } else if (!line.empty() && line.back() != ' ') {
      line += ' ';
    }
    if (line.size() == longest_quotation) return line + "...";
  }
  return line;
}

std::string demangled_in_full(const std::string& name) {
#if __has_include(<cxxabi.h>)
  int status = 0;
  const std::unique_ptr<char, void (*)(void*)> readable(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, &status),
                                                        std::free);
  if (readable) return readable.get();
#endif
  return name;
}

/// Drops a function's result and parameters, and the function that a static variable is declared in.
std::string_view without_signature(std::string_view name) {
  std::size_t start = 0;
  std::size_t end = name.size();
  int depth = 0;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const std::string_view rest = name.substr(i);
    if (depth == 0 && name[i] == '(') end = i;
    if (name[i] == '(' || name[i] == '<') ++depth;
    if (name[i] == ')' || name[i] == '>') --depth;
    if (depth != 0) continue;
    if (rest.starts_with(")::")) {
      start = i + 3;
      end = name.size();
    } else if (name[i] == ' ' && i < end) {
      start = i + 1;
    }
  }
  return start < end ? name.substr(start, end - start) : name;
}

std::string_view function_holding(const Program& program, Op op) {
  const auto index = static_cast<u32>(&op - program.code.data());
  for (const Function& function : program.functions) {
    if (index >= function.entry && index < function.end) return function.name;
  }
  return {};
}

std::string_view inlined_function(const Program& program, const SourceLine& source) {
  const auto label = program.debug_labels.find(source.name_label);
  if (label == program.debug_labels.end()) return {};
  const std::size_t start = std::min(label->second + source.name_offset, program.debug_strings.size());
  return program.debug_strings.c_str() + start;
}

/// nvcc puts each static function in a namespace of its own making, which is left out.
std::string function_name(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::string name(without_signature(demangled_in_full(symbol)));
  const std::size_t scope_end = name.find("::");
  return name.starts_with("_INTERNAL_") && scope_end != std::string::npos ? name.substr(scope_end + 2) : name;
}

SourceFrame make_frame(const Program& program, const SourceLine& source, std::string_view symbol) {
  SourceFrame frame;
  frame.symbol = symbol;
  frame.function = function_name(frame.symbol);
  if (const auto file = program.files.find(source.file); file != program.files.end()) frame.file = file->second;
  frame.line = static_cast<int>(source.line);
  frame.is_library = is_library_file(frame.file);
  return frame;
}

std::vector<SourceFrame> frames_of(const Program& program, Op op) {
  std::vector<SourceFrame> frames;
  const SourceLine* source = &program.source_lines[op.source_line];
  for (; source->inlined_at != 0; source = &program.source_lines[source->inlined_at])
    frames.push_back(make_frame(program, *source, inlined_function(program, *source)));
  frames.push_back(make_frame(program, *source, function_holding(program, op)));
  return frames;
}

}  // namespace

std::string to_text(const Dim3& extents) { return cat("(", extents[0], ",", extents[1], ",", extents[2], ")"); }

bool is_library_file(std::string_view path) {
  constexpr std::string_view marks[] = {// The toolkit, and its wheels. A user's own folder may be /home/nvidia.
                                        "-linux/include/", "/cuda/include/", "/cccl/", "/nvidia/cuda_", "/nvidia/cu1",
                                        // What the kernels of Triton, Inductor and PyTorch's extensions call.
                                        "/triton/language/", "/gluon/language/", "/torch/_inductor/",
                                        "/torch/include/"};
  return std::ranges::any_of(marks, [path](std::string_view mark) { return contains(path, mark); });
}

std::string demangled(std::string_view name) {
  if (!name.starts_with("_Z")) return std::string(name);
  const std::string full = demangled_in_full(std::string(name));
  const std::string_view brief = without_signature(full);
  const std::size_t arguments = brief.find('<');
  if (brief.size() > longest_quotation && arguments != std::string_view::npos)
    return cat(brief.substr(0, arguments), "<...>");
  return std::string(brief);
}

std::string SourceLocation::text() const {
  if (file.empty()) return cat("PTX line ", ptx_line);
  return cat(file, ":", line, " (PTX line ", ptx_line, ")");
}

SourceLocation location_of(const Program& program, Op op) {
  const std::string_view rest = std::string_view(program.source).substr(op.text_offset);
  SourceLocation location;
  location.ptx_line = op.line;
  location.ptx = rest.starts_with('}') ? "}" : tidied(rest.substr(0, rest.find(';') + 1));
  location.frames = frames_of(program, op);
  for (const SourceFrame& frame : location.frames) {
    if (frame.file.empty() || frame.line == 0) continue;
    if (frame.is_library && !location.file.empty()) continue;
    location.file = tidied(std::string_view(frame.file).substr(frame.file.find_last_of("/\\") + 1));
    location.line = frame.line;
    if (!frame.is_library) break;
  }
  return location;
}

SourceLocation Module::location(std::uint32_t instruction) const {
  return location_of(*program_, program_->code[instruction]);
}

std::string describe_thread(const Warp& warp, unsigned lane) {
  return cat("block ", to_text(warp.block.position), ", thread ", to_text(warp.thread_index(lane)));
}

Fault make_fault(const Warp& warp, Op op, const Stop& stop) {
  const LaunchState& launch = warp.block.launch;
  const SourceLocation location = location_of(launch.program, op);
  const std::size_t first_line = std::min(stop.what.find('\n'), stop.what.size());
  std::string message = cat("kernel ", demangled(launch.kernel.name), ", ", location.text(), ", ",
                            describe_thread(warp, stop.lane), ": ", op.spelling->name, " ",
                            stop.what.substr(0, first_line), "\n  PTX: ", location.ptx, stop.what.substr(first_line));
  if (!stop.hint.empty()) message += cat("\n  hint: ", stop.hint);
  return {stop.kind, op.line, message, location};
}

}  // namespace cushim::ptx
