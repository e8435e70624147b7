#include "driver/config.hpp"

#include "common/failure.hpp"
#include "platform/process.hpp"
#include "platform/text.hpp"

namespace cushim::sim {
namespace {

void set_profile(Config& config, const std::string& name) {
  if (const Profile* profile = find_profile(name)) {
    config.profile = profile;
    return;
  }
  config.mistake = text("there is no simulated GPU named \"", printable(name), "\"; choose from");
  for (const Profile& profile : profiles) config.mistake += text(" ", profile.key);
}

void set_count(Config& config, long long count) {
  if (count < 0 || count > most_devices)
    config.mistake = text("the count of simulated GPUs must be from 0 to ", most_devices);
  if (config.mistake.empty()) config.count = static_cast<int>(count);
}

void set_driver(Config& config, long long major, long long minor) {
  if (major < 1 || major > 99 || minor < 0 || minor > 99)
    config.mistake = "the simulated driver's version must be such as 12.4";
  if (config.mistake.empty()) config.driver_version = static_cast<int>(major * 1000 + minor * 10);
}

void leave_out(Config& config, std::string_view library) {
  if (library != "blas" && library != "blas_lt" && library != "dnn") {
    config.mistake =
        text("only blas, blas_lt and dnn can be left out of the simulation, not \"", printable(library), "\"");
  }
  config.without.emplace(library);
}

long long number_or_minus_one(std::string_view word) {
  return static_cast<long long>(parse_number(word).value_or(~0ULL));
}

}  // namespace

Config Config::from_environment() {
  Config config;
  const auto variable = [](const char* name) { return platform::environment(name).value_or(""); };
  const auto positive = [&](const char* name, auto& field) {
    if (variable(name).empty()) return;
    field = parse_number(variable(name)).value_or(0);
    if (field == 0) config.mistake = text(name, " must be a whole number above 0");
  };
  if (const auto gpu = variable("CUSHIM_SIM_GPU"); !gpu.empty()) set_profile(config, gpu);
  if (const auto count = variable("CUSHIM_SIM_COUNT"); !count.empty()) set_count(config, number_or_minus_one(count));
  if (const auto parts = split(variable("CUSHIM_SIM_DRIVER"), "."); !parts.empty()) {
    set_driver(config, number_or_minus_one(parts[0]), parts.size() > 1 ? number_or_minus_one(parts[1]) : 0);
  }
  for (const std::string& library : split(variable("CUSHIM_SIM_WITHOUT"), ", ")) leave_out(config, library);
  positive("CUSHIM_SIM_MEMORY", config.memory);
  positive("CUSHIM_SIM_BUDGET", config.instruction_budget);
  config.trace_file = variable("CUSHIM_SIM_TRACE");
  return config;
}

Config Config::with(const testing::Simulation& simulation) const {
  Config config = *this;
  if (!simulation.gpu.empty()) set_profile(config, simulation.gpu);
  if (simulation.count) set_count(config, *simulation.count);
  if (simulation.driver) set_driver(config, simulation.driver->major, simulation.driver->minor);
  constexpr const char* names[] = {"driver", "blas", "blas_lt", "dnn", "nvrtc"};
  for (const Library library : simulation.without)
    leave_out(config, names[static_cast<std::size_t>(library) % std::size(names)]);
  if (simulation.memory == 0) config.mistake = "a simulated GPU needs some memory";
  config.memory = simulation.memory.value_or(memory);
  return config;
}

int Config::visible_count() const {
  const std::optional<std::string> list = platform::untrusted_environment("CUDA_VISIBLE_DEVICES");
  if (!list) return count;
  std::set<long long> seen;
  for (const std::string& word : split(*list, ", ")) {
    const long long ordinal = number_or_minus_one(word);
    if (ordinal < 0 || ordinal >= count) break;  // the real driver also stops at the first that it does not know
    if (!seen.insert(ordinal).second) return -1;
  }
  return static_cast<int>(seen.size());
}

}  // namespace cushim::sim
