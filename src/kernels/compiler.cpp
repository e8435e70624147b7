#include "kernels/compiler.hpp"

#include <algorithm>

#include "base/fields.hpp"
#include "kernels/disk_cache.hpp"
#include "kernels/includes.hpp"
#include "kernels/own_headers.hpp"
#include "loader/fork_state.hpp"
#include "loader/load.hpp"

namespace cushim::detail {
namespace {

/// NVRTC takes C strings, and would silently compile only what comes before a NUL.
Result<void> check_text(const CudaSource& source) {
  const auto has_nul = [](const std::string& text) { return text.find('\0') != std::string::npos; };
  bool found = has_nul(source.code) || has_nul(source.name) || std::ranges::any_of(source.options, has_nul) ||
               std::ranges::any_of(source.name_expressions, has_nul);
  for (const auto& [name, text] : source.headers) found = found || has_nul(name) || has_nul(text);
  if (!found) return {};
  return Error(Reason::invalid_argument, Library::nvrtc,
               "the source, or one of its headers, options or names, holds a NUL byte",
               "if it was read from a file in UTF-16, save that as UTF-8");
}

/// All that the output depends on but the compiler. Nothing where that cannot be known.
std::optional<std::string> describe_input(const CudaSource& source, const CompileTarget& target) {
  const IncludedFiles files = find_included_files(source);
  if (!files.complete) return std::nullopt;
  std::string text = pack(target.sm, target.cubin_allowed, target.exactly, source.name, source.code, files.description,
                          source.options.size(), source.name_expressions.size());
  for (const std::string& option : source.options) text += pack(option);
  for (const std::string& expression : source.name_expressions) text += pack(expression);
  for (const auto& [name, header] : source.headers) text += pack(name, header);
  return text;
}

/// Its file tells one build of NVRTC from another better than its version does, and without loading it.
std::string describe_compiler(const LibraryInfo& nvrtc) {
  const std::string path = platform::real_path(nvrtc.path);
  const platform::FileStatus file = platform::status(path);
  return pack(path, file.size, file.modified);
}

struct Output {
  CompiledSource compiled;
  std::optional<std::string> stamps;  ///< of NVRTC's own headers; nothing where it is not known which were used
};

Result<Output> compile_with(const std::vector<std::string>& own_headers, CudaSource source, const CompileTarget& target,
                            Version nvrtc) {
  IncludedFiles files = find_included_files(source, own_headers);
  source.headers.merge(files.replacements);
  std::optional<std::string> stamps;
  if (files.complete) stamps = stamp_files(files.own_paths);
  CUSHIM_LET(compiled, run_nvrtc(source, target, nvrtc, own_headers));
  return Output{std::move(compiled), std::move(stamps)};
}

/// NVRTC's bundled headers are 26 MB of small files, so they are unpacked only where the installed ones will not do.
Result<Output> compile_uncached(const CudaSource& source, const CompileTarget& target, const LibraryInfo& nvrtc) {
  const loader::InsideLibrary inside(Library::nvrtc);
  const std::vector<std::string> installed = own_header_folders(nvrtc.path);
  Result<Output> output = compile_with(installed, source, target, nvrtc.version);
  if (output || !reports_missing_header(output.error().message())) return output;

  const BundledHeaders bundled(nvrtc.version);
  std::vector<std::string> folders = bundled.folders();
  if (folders.empty()) return output;
  folders.insert(folders.end(), installed.begin(), installed.end());
  return compile_with(folders, source, target, nvrtc.version);
}

}  // namespace

Result<CompiledSource> compile(const CudaSource& source, const CompileTarget& target) {
  CUSHIM_TRY(check_text(source));
  const std::optional<DiskCache> cache = DiskCache::open();
  const std::optional<std::string> input = cache ? describe_input(source, target) : std::nullopt;
  std::string key;
  const auto look_up = [&](const LibraryInfo& nvrtc) {
    key = describe_compiler(nvrtc) + *input;
    return cache->read(key);
  };

  if (input && !loader::loaded_handle(Library::nvrtc)) {
    const loader::Verdict installed = loader::locate(Library::nvrtc);
    if (auto hit = installed.info ? look_up(*installed.info) : std::nullopt) return std::move(*hit);
  }
  CUSHIM_LET(nvrtc, availability(Library::nvrtc));
  if (auto hit = input ? look_up(nvrtc) : std::nullopt) return std::move(*hit);

  CUSHIM_LET(output, compile_uncached(source, target, nvrtc));
  // A header that was edited during the compile would put its old code under its new key.
  if (input && output.stamps && describe_input(source, target) == input) {
    cache->write(key, output.compiled, *output.stamps);
  }
  return std::move(output.compiled);
}

}  // namespace cushim::detail

cushim::Result<cushim::CompiledSource> cushim::compile_to_ptx(const CudaSource& source, std::string_view architecture) {
  std::string suffix = lowercase(tidy(architecture));
  for (const std::string_view prefix : {"sm_", "compute_"}) {
    if (suffix.starts_with(prefix)) suffix.erase(0, prefix.size());
  }
  std::string_view number = suffix;
  if (number.ends_with('a') || number.ends_with('f')) number.remove_suffix(1);
  if (!parse_number(number)) {
    return Error(Reason::invalid_argument, Library::nvrtc, cat("\"", architecture, "\" is not an architecture"),
                 "write it as sm_80 or compute_90a");
  }
  return detail::compile(source, {0, false, "compute_" + suffix});
}
