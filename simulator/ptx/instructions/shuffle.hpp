#pragma once

#include "ptx/instruction.hpp"

namespace cushim::ptx {

struct ShuffleSource {
  unsigned lane;
  bool is_in_range;  ///< if not, a lane gets its own value
};

inline ShuffleSource shuffle_source(Mode mode, unsigned lane, u32 step_operand, u32 control) {
  const auto self = static_cast<s32>(lane);
  const auto step = static_cast<s32>(step_operand % warp_size);
  const auto segment = static_cast<s32>(control >> 8 & 31);
  const s32 bound = (self & segment) | (static_cast<s32>(control & 31) & ~segment);
  const s32 source = mode == Mode::up     ? self - step
                     : mode == Mode::down ? self + step
                     : mode == Mode::bfly ? self ^ step
                                          : (self & segment) | (step & ~segment);
  const bool is_in_range = mode == Mode::up ? source >= bound : source <= bound;
  return {static_cast<unsigned>(is_in_range ? source : self), is_in_range};
}

}  // namespace cushim::ptx
