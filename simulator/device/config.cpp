#include "device/config.hpp"

#include <algorithm>
#include <numeric>

#include "base/tally.hpp"
#include "base/text.hpp"
#include "common/failure.hpp"
#include "platform/cores.hpp"
#include "platform/files.hpp"
#include "platform/process.hpp"

namespace cushim::sim {
namespace {

constexpr unsigned most_jobs = 1024;

std::vector<std::string> typed_list(const char* variable) {
  return typed_words(platform::typed_value(variable).value_or(""));
}

long long number_or_minus_one(std::string_view word) {
  return static_cast<long long>(parse_number(word).value_or(~0ULL));
}

void set_count(Config& config, long long count) {
  if (count < 0 || count > most_devices) {
    config.mistake = cat("the count of simulated GPUs must be from 0 to ", most_devices);
  } else if (config.gpus.size() > 1 && count != std::ssize(config.gpus)) {
    config.mistake = cat(config.gpus.size(), " simulated GPUs are listed, but the count is ", count);
  } else {
    config.count = static_cast<int>(count);
  }
}

void set_gpus(Config& config, std::string_view list) {
  std::vector<const Profile*> gpus;
  for (const std::string& name : typed_words(list)) gpus.push_back(find_profile(name));
  const auto unknown = std::ranges::find(gpus, nullptr);
  if (gpus.empty() || unknown != gpus.end()) {
    const std::string name = gpus.size() > 1 ? typed_words(list)[unknown - gpus.begin()] : std::string(list);
    config.mistake = cat("there is no simulated GPU named \"", printable(name), "\"; choose from");
    for (const Profile& profile : profiles) config.mistake += cat(" ", profile.key);
    return;
  }
  config.gpus = std::move(gpus);
  if (config.gpus.size() > 1) set_count(config, std::ssize(config.gpus));
}

void set_driver(Config& config, long long major, long long minor) {
  if (major < 1 || major > 99 || minor < 0 || minor > 99) {
    config.mistake = "the simulated driver's version must be such as 12.4";
    return;
  }
  config.driver_version = static_cast<int>(major * 1000 + minor * 10);
  config.driver_chosen = true;
}

void leave_out(Config& config, std::string_view library) {
  const std::map<std::string_view, const char*> names = {
      {"blas", "blas"},      {"cublas", "blas"},      {"blas_lt", "blas_lt"}, {"blas-lt", "blas_lt"},
      {"blaslt", "blas_lt"}, {"cublaslt", "blas_lt"}, {"dnn", "dnn"},         {"cudnn", "dnn"}};
  if (const auto known = names.find(library); known != names.end()) {
    config.without.emplace(known->second);
  } else {
    config.mistake =
        cat("only blas, blas_lt and dnn can be left out of the simulation, not \"", printable(library), "\"");
  }
}

void add_detection(Config& config, const std::string& word) {
  using testing::Detect;
  if (is_one_of(word, {"races", "race"})) {
    config.detect.insert(Detect::races);
  } else if (is_one_of(word, {"uninitialized", "uninitialised"})) {
    config.detect.insert(Detect::uninitialized);
  } else if (word == "precision") {
    config.detect.insert(Detect::precision);
  } else if (word == "all" || parse_switch(word) == true) {
    config.detect = every_detector();
  } else if (word != "none" && parse_switch(word) != false) {
    config.mistake = cat("there is no detector named \"", printable(word),
                         "\"; choose from races, uninitialized, precision, all and none");
  }
}

void set_error_exit_code(Config& config, const std::string& text) {
  const long long code = number_or_minus_one(text);
  if (code < 0 || code > 255) {
    config.mistake = cat("the error exit code must be from 0 to 255, not \"", printable(text), "\"");
  } else {
    config.error_exit_code = static_cast<int>(code);
  }
}

/// `files` has a path on each line. CCCL's lie beside the driver.
void load_suppressions(Config& config, std::string_view files) {
  std::vector<std::string> paths = split(files, "\r\n");
  const std::string shipped =
      platform::join(platform::parent(platform::real_path(platform::own_binary_path())), "cccl.supp");
  if (platform::is_file(shipped)) paths.push_back(shipped);
  for (const std::string& path : paths) {
    const std::string mistake = config.suppressions.add_file(path);
    if (!mistake.empty()) config.mistake = mistake;
  }
}

/// "4096", "64M", "8 GiB". The units are powers of 1024.
std::optional<std::uint64_t> parse_bytes(const std::string& value) {
  const std::size_t digits = std::min(value.find_first_not_of("0123456789"), value.size());
  const std::optional<std::uint64_t> number = parse_number(value.substr(0, digits));
  const std::string unit = lowercase(tidy(value.substr(digits)));
  if (!number || unit.empty() || unit == "b") return number;
  const std::size_t power = std::string_view("kmgt").find(unit[0]);
  if (power == std::string_view::npos || !is_one_of(unit.substr(1), {"", "b", "ib"})) return std::nullopt;
  const std::size_t shift = 10 * (power + 1);
  if (*number > ~0ULL >> shift) return std::nullopt;
  return *number << shift;
}

std::string without_dashes(std::string_view uuid) {
  std::string digits = lowercase(uuid);
  std::erase(digits, '-');
  return digits;
}

/// By its index, or by enough of its UUID.
std::optional<int> gpu_named(const std::string& word, int count) {
  if (!word.starts_with("GPU-")) {
    const long long index = number_or_minus_one(word);
    return index >= 0 && index < count ? std::optional(static_cast<int>(index)) : std::nullopt;
  }
  std::optional<int> match;
  for (int index = 0; index < count && word.size() > 4; ++index) {
    if (!without_dashes(uuid_text_of_gpu(index)).starts_with(without_dashes(word))) continue;
    if (match) return std::nullopt;
    match = index;
  }
  return match;
}

}  // namespace

std::set<testing::Detect> every_detector() {
  return {testing::Detect::races, testing::Detect::uninitialized, testing::Detect::precision};
}

Config Config::from_environment() {
  using platform::typed_value;
  Config config;
  const auto positive = [&config](const char* name, auto parse, std::uint64_t otherwise) {
    const std::optional<std::string> value = typed_value(name);
    if (!value) return otherwise;
    const std::uint64_t number = parse(*value).value_or(0);
    if (number == 0) config.mistake = cat(name, " must be a whole number above 0");
    return number;
  };
  if (const auto gpus = typed_value("CUSHIM_SIM_GPU")) set_gpus(config, *gpus);
  if (const auto count = typed_value("CUSHIM_SIM_COUNT")) set_count(config, number_or_minus_one(*count));
  if (const auto parts = split(typed_value("CUSHIM_SIM_DRIVER").value_or(""), "."); !parts.empty())
    set_driver(config, number_or_minus_one(parts[0]), parts.size() > 1 ? number_or_minus_one(parts[1]) : 0);
  for (const std::string& library : typed_list("CUSHIM_SIM_WITHOUT")) leave_out(config, library);
  const std::vector<std::string> detectors = typed_list("CUSHIM_SIM_DETECT");
  if (!detectors.empty()) config.detect.clear();
  for (const std::string& word : detectors) add_detection(config, word);
  config.memory = positive("CUSHIM_SIM_MEMORY", parse_bytes, 0);
  config.instruction_budget = positive("CUSHIM_SIM_BUDGET", parse_number, config.instruction_budget);
  const std::uint64_t jobs = positive("CUSHIM_SIM_JOBS", parse_number, std::min(platform::usable_cores(), most_jobs));
  if (jobs == 0 || jobs > most_jobs) config.mistake = cat("the number of jobs must be from 1 to ", most_jobs);
  config.jobs = static_cast<unsigned>(jobs);
  config.trace_file = typed_value("CUSHIM_SIM_TRACE").value_or("");
  config.report_file = typed_value("CUSHIM_SIM_REPORT").value_or("");
  config.coverage_file = typed_value("CUSHIM_SIM_COVERAGE").value_or("");
  load_suppressions(config, typed_value("CUSHIM_SIM_SUPPRESSIONS").value_or(""));
  if (const auto code = typed_value("CUSHIM_SIM_ERROR_EXITCODE")) set_error_exit_code(config, *code);
  config.tally_name = typed_value(tally_variable).value_or("");
  return config;
}

Config Config::with(const testing::Simulation& simulation) const {
  Config config = *this;
  if (!simulation.gpu.empty()) set_gpus(config, simulation.gpu);
  if (simulation.count) set_count(config, *simulation.count);
  if (simulation.driver) set_driver(config, simulation.driver->major, simulation.driver->minor);
  constexpr const char* names[] = {"driver", "blas",   "blas_lt", "dnn",  "nvrtc",    "fft",   "rand",
                                   "sparse", "solver", "nccl",    "nvml", "jit_link", "cudart"};
  static_assert(std::size(names) == known_libraries.size());
  for (const Library library : simulation.without)
    leave_out(config, names[static_cast<std::size_t>(library) % std::size(names)]);
  if (simulation.memory == 0) config.mistake = "a simulated GPU needs some memory";
  config.memory = simulation.memory.value_or(memory);
  if (!simulation.detect.empty()) config.detect = simulation.detect;
  return config;
}

bool Config::same_host_as(const Config& other) const {
  return gpus == other.gpus && count == other.count && driver_version == other.driver_version &&
         without == other.without && memory == other.memory && detect == other.detect;
}

int Config::newest_ptx_version() const {
  constexpr int any_foreseeable = 199;
  return driver_chosen ? ptx::newest_version_for_driver(driver_version) : any_foreseeable;
}

std::optional<std::vector<int>> Config::visible_gpus() const {
  std::vector<int> visible;
  const std::optional<std::string> list = platform::untrusted_environment("CUDA_VISIBLE_DEVICES");
  if (!list) {
    visible.resize(static_cast<std::size_t>(count));
    std::iota(visible.begin(), visible.end(), 0);
    return visible;
  }
  for (const std::string& word : split(*list, ", ")) {
    const std::optional<int> index = gpu_named(word, count);
    if (!index) break;  // the real driver also stops at the first that it does not know
    if (std::ranges::find(visible, *index) != visible.end()) return std::nullopt;
    visible.push_back(*index);
  }
  return visible;
}

std::array<char, 16> uuid_of_gpu(int index) {
  std::array<char, 16> uuid{};
  std::string_view("cushim-simulat").copy(uuid.data(), uuid.size());
  uuid[14] = static_cast<char>(index >> 8);
  uuid[15] = static_cast<char>(index);
  return uuid;
}

std::string uuid_text_of_gpu(int index) {
  const std::array<char, 16> uuid = uuid_of_gpu(index);
  std::string spelled = "GPU";
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) spelled += '-';
    spelled += lowercase(hex(static_cast<unsigned char>(uuid[i]), 2));
  }
  return spelled;
}

}  // namespace cushim::sim
