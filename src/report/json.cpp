#include "base/json.hpp"
#include "base/text.hpp"
#include "cushim/report.hpp"

namespace cushim {
namespace {

const char* json_bool(bool value) { return value ? "true" : "false"; }

/// One member to a line, indented by `depth`.
std::string json_block(const char* open, const std::vector<std::string>& members, const char* close,
                       std::size_t depth) {
  std::string text = open;
  for (const std::string& member : members) {
    text += cat(&member == members.data() ? "\n" : ",\n", std::string(2 * depth + 2, ' '), member);
  }
  return members.empty() ? text + close : cat(text, "\n", std::string(2 * depth, ' '), close);
}

std::string library_json(const LibraryReport& found) {
  const auto& error = found.error;
  const auto& info = found.info;
  std::vector<std::string> tried;
  tried.reserve(found.tried.size());
  for (const auto& [path, outcome] : found.tried) {
    tried.push_back(cat(R"({"path": )", json_string(path), R"(, "outcome": )", json_string(outcome), "}"));
  }
  return json_block(
      "{",
      {cat(R"("available": )", json_bool(found.available())),
       cat(R"("reason": )", error ? json_string(to_string(error->reason())) : "null"),
       cat(R"("message": )", json_string(error ? error->message() : "")),
       cat(R"("hint": )", json_string(error ? error->hint() : "")), cat(R"("code": )", error ? error->code() : 0),
       cat(R"("path": )", info ? json_string(info->path) : "null"),
       cat(R"("version": )", info && info->version.major != 0 ? json_string(to_string(info->version)) : "null"),
       cat(R"("found_via": )", info ? json_string(info->found_via) : "null"),
       cat(R"("simulated": )", json_bool(info && info->simulated)),
       cat(R"("located_only": )", json_bool(found.located_only)), cat(R"("tried": )", json_block("[", tried, "]", 3))},
      "}", 2);
}

std::string device_json(const DeviceInfo& device) {
  return cat(R"({"ordinal": )", device.ordinal, R"(, "name": )", json_string(device.name), R"(, "uuid": )",
             json_string(device.uuid), R"(, "compute_capability": )", json_string(to_string(device.compute_capability)),
             R"(, "multiprocessors": )", device.multiprocessors, R"(, "total_memory": )", device.total_memory,
             R"(, "pci_bus_id": )", json_string(device.pci_bus_id), R"(, "shared_memory_per_block": )",
             device.shared_memory_per_block, R"(, "shared_memory_per_block_optin": )",
             device.shared_memory_per_block_optin, R"(, "shared_memory_per_multiprocessor": )",
             device.shared_memory_per_multiprocessor, "}");
}

template <class Items, class Write>
std::vector<std::string> each_as_json(const Items& items, Write write) {
  std::vector<std::string> members;
  members.reserve(items.size());
  for (const auto& item : items) members.push_back(write(item));
  return members;
}

}  // namespace

std::string Report::to_json() const {
  // Scripts loop over "libraries", so it gains only what was asked for by name.
  std::vector<std::string> asked, further;
  for (const Library library : known_libraries) {
    const LibraryReport& found = (*this)[library];
    const bool is_core = static_cast<std::size_t>(library) < core_libraries.size();
    if (!is_core && !found.error && !found.info) continue;  // in a Report that a program has put together
    (is_core || !found.located_only ? asked : further)
        .push_back(cat(json_string(to_string(library)), ": ", library_json(found)));
  }
  const auto variable_member = [](const EnvironmentVariable& variable) {
    return cat(json_string(variable.name), ": ", json_string(variable.value));
  };
  return json_block(
      "{",
      {R"("schema": 1)", cat(R"("cushim": )", json_string(to_string(version()))),
       cat(R"("available": )", json_bool(available())), cat(R"("libraries": )", json_block("{", asked, "}", 1)),
       cat(R"("further_libraries": )", json_block("{", further, "}", 1)),
       cat(R"("devices": )", json_block("[", each_as_json(devices, device_json), "]", 1)),
       cat(R"("warnings": )", json_block("[", each_as_json(warnings, json_string), "]", 1)),
       cat(R"("environment": )", json_block("{", each_as_json(environment, variable_member), "}", 1))},
      "}\n", 0);
}

}  // namespace cushim
