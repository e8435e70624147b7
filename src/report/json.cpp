// A report as JSON.
#include "report/report.hpp"

namespace cushim {
namespace {

Json library_json(const LibraryReport& found) {
  const auto& error = found.error;
  const auto& info = found.info;
  const Json null = nullptr;
  Json tried = Json::array();
  for (const auto& [path, outcome] : found.tried) tried.add(Json::object({{"path", path}, {"outcome", outcome}}));
  return Json::object({
      {"available", found.available()},
      {"reason", error ? to_string(error->reason()) : null},
      {"message", error ? error->message() : ""},
      {"hint", error ? error->hint() : ""},
      {"code", error ? error->code() : 0},
      {"path", info ? info->path : null},
      {"version", info && info->version.major != 0 ? to_string(info->version) : null},
      {"found_via", info ? info->found_via : null},
      {"simulated", info && info->simulated},
      {"located_only", found.located_only},
      {"tried", tried},
  });
}

Json device_json(const DeviceInfo& device) {
  return Json::object({
      {"ordinal", device.ordinal},
      {"name", device.name},
      {"uuid", device.uuid},
      {"compute_capability", to_string(device.compute_capability)},
      {"multiprocessors", device.multiprocessors},
      {"total_memory", device.total_memory},
      {"pci_bus_id", device.pci_bus_id},
      {"shared_memory_per_block", device.shared_memory_per_block},
      {"shared_memory_per_block_optin", device.shared_memory_per_block_optin},
      {"shared_memory_per_multiprocessor", device.shared_memory_per_multiprocessor},
  });
}

}  // namespace

Json detail::report_json(const Report& report) {
  Json libraries = Json::object();
  for (const Library library : known_libraries) libraries.add(to_string(library), library_json(report[library]));
  Json devices = Json::array();
  for (const DeviceInfo& device : report.devices) devices.add(device_json(device));
  Json warnings = Json::array();
  for (const std::string& warning : report.warnings) warnings.add(warning);
  Json environment = Json::object();
  for (const auto& [name, value] : report.environment) environment.add(name, value);
  return Json::object({
      {"schema", 2},
      {"cushim", to_string(version())},
      {"available", report.available()},
      {"libraries", libraries},
      {"devices", devices},
      {"warnings", warnings},
      {"environment", environment},
  });
}

std::string Report::to_json() const { return detail::report_json(*this).indented(); }

}  // namespace cushim
