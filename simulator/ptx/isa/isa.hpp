// What PTX allows, whether or not it is simulated: its targets, instructions and special registers.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ptx/isa/pattern.hpp"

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

struct Requirement {
  int version = 0;
  /// Any one will do. "80" is sm_80 and later, "90a" is sm_90a alone, and "100f" is each a or f target of that family.
  std::string_view targets = "";
  int removed_in = 0;  ///< the first version that no longer has it, or 0

  /// What the header lacks, such as "needs .target sm_80 or higher". Empty if it lacks nothing.
  std::string unmet_by(const Header& header) const;
};

// Operands that came later than the name that they go with.
inline constexpr Requirement third_source_of_min_or_max{0, "100"};
inline constexpr Requirement count_of_arrivals{0, "90"};

/// Whether the tables have it for some target. A later version lets names pass that they lack.
bool is_described(const Mnemonic& mnemonic);

/// 84 gives "8.4".
std::string version_text(int version);

// Each of these gives the reason for which ptxas would refuse it, or an empty text.
std::string check_header(const Header& header);
std::string check_instruction(const Mnemonic& mnemonic, const Header& header);
/// A directive or special register, such as ".maxclusterrank" or "%clusterid". One that is not listed passes.
std::string check_feature(std::string_view name, const Header& header);

}  // namespace cushim::ptx::isa
