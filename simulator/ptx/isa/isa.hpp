// What PTX allows, whether or not it is simulated: its targets, instructions and special registers.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cushim::ptx::isa {

/// The tables are complete up to this version. In a later one, an instruction may have modifiers that they lack.
inline constexpr int described_version = 90;

/// Such as sm_90a.
struct Architecture {
  enum class Scope { onward, family, exact };

  int sm = 0;
  Scope scope = Scope::onward;

  /// From a name such as "sm_100f", "compute_80" or "90a". It need not exist.
  static std::optional<Architecture> parse(std::string_view name);
  std::string name() const;
  /// Whether code for this target runs on that device.
  bool runs_on(int device_sm) const;
};

/// A module's .version and .target.
struct Header {
  int version = 0;  ///< major * 10 + minor
  Architecture target;
};

/// 84 gives "8.4".
std::string version_text(int version);

// Each of these gives the reason for which ptxas would refuse it, or an empty text.
std::string check_header(const Header& header);
/// `name` is the opcode with all of its modifiers and types, such as "ld.global.v2.f32".
std::string check_instruction(std::string_view name, const Header& header);
/// A directive or special register, such as ".maxclusterrank" or "%clusterid". One that is not listed passes.
std::string check_feature(std::string_view name, const Header& header);

}  // namespace cushim::ptx::isa
