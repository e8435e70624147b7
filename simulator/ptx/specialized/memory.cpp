// Loads, stores and atomics that have Halves or a Footprint. The others go to the general code.
#include "ptx/specialized/floats.hpp"
#include "ptx/specialized/rows.hpp"

namespace cushim::ptx {
namespace fast_memory {
namespace {

using u8 = std::uint8_t;
using u16 = std::uint16_t;

/// Each lane loads `count` words, and each of those fills a plane.
template <class Word, unsigned count>
class Load {
 public:
  template <bool is_shared>
  static bool by_halves(Warp& warp, Op op) {
    Halves<size, is_shared> halves;
    if (!halves.find(warp, op.operands[op.width], Access::read) || !read_halves(warp, op, halves)) return false;
    halves.remember(warp, op);
    halves.observe(warp, Access::read, nullptr);
    return true;
  }

  /// It calls nothing, so it need not save any register.
  static bool by_known_halves(Warp& warp, Op op) {
    Halves<size, true> halves;
    if ((warp.observer && !warp.signature) || !halves.recall(warp, op) || !read_halves(warp, op, halves)) return false;
    halves.sign(warp);
    return true;
  }

  static void run(Warp& warp, Op op) {
    const Footprint footprint(warp, op, op.operands[op.width], Access::read);
    Words words;
    if (!read_lanes(footprint, words)) return op.general(warp, op);
    footprint.observe(Access::read, size, nullptr);
    footprint.note_for_polling(words[0][first_of(warp.lanes)],
                               poll_source(op, footprint.start.space, footprint.start.host_visible));
    write_results(warp, op.operands.data(), words);
  }

 private:
  using Words = std::array<Plane, count>;
  static constexpr u32 size = sizeof(Word) * count;

  template <bool is_shared>
  static bool read_halves(Warp& warp, Op op, const Halves<size, is_shared>& halves) {
    return halves.is_row ? read_with_step<size>(warp, op, halves) : read_with_step<0>(warp, op, halves);
  }

  template <std::size_t step, bool is_shared>
  static bool read_with_step(Warp& warp, Op op, const Halves<size, is_shared>& halves) {
    constexpr std::size_t span = step * (half_warp - 1) + size;
    const Location& start = halves.start;
    if ((is_shared || start.states) &&
        unwritten_among<span>(start.states + halves.first, start.states + halves.second) != 0)
      return false;
    Words words;
    for (unsigned half = 0; half < 2; ++half) {
      const std::byte* from = start.bytes + (half == 0 ? halves.first : halves.second);
      for (unsigned lane = 0; lane < half_warp; ++lane) {
        CUSHIM_UNROLLED_LOOP
        for (unsigned i = 0; i < count; ++i)
          words[i][half * half_warp + lane] = word_at<Word>(from, lane * step + i * sizeof(Word));
      }
    }
    const u32 first_value = word_at<Word>(start.bytes, halves.first);
    const Operand* results = op.operands.data();
    for (unsigned i = 0; i < count; ++i) {
      const bool is_paired = count > 1 && results[0].bits == 64;
      copy_plane(is_paired ? warp.result_planes(results[i / 2])[i % 2] : *warp.result_planes(results[i]), words[i]);
    }
    const unsigned source =
        is_shared ? unsigned{PollDetector::inside_cluster} : poll_source(op, Space::global, start.host_visible);
    warp.polling.note(start.address + halves.first, first_value, source);
    return true;
  }

  static bool read_lanes(const Footprint& footprint, Words& words) {
    Plane offsets;
    if (!footprint.find_offsets<size>(offsets)) return false;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      for (unsigned i = 0; i < count; ++i)
        words[i][lane] = word_at<Word>(footprint.start.bytes, offsets[lane] + i * sizeof(Word));
    }
    if (!footprint.start.states) return true;
    u64 differences = 0;
    for (const u32 offset : offsets) differences |= unwritten_among<size>(footprint.start.states + offset);
    return differences == 0;
  }

  static void write_results(Warp& warp, const Operand* results, Words& words) {
    if (count > 1 && results[0].bits == 64) {
      for (unsigned i = 0; i < count; ++i) write_plane(warp, warp.result_planes(results[i / 2])[i % 2], words[i]);
      return;
    }
    for (unsigned i = 0; i < count; ++i) {
      if (sizeof(Word) < 4 && results[i].is_signed) {
        for (u32& word : words[i]) word = static_cast<u32>(s32{static_cast<std::make_signed_t<Word>>(word)});
      }
      write_extended(warp, results[i], words[i]);
    }
  }
};

template <class Word, unsigned count>
class Store {
 public:
  template <bool is_shared>
  static bool by_halves(Warp& warp, Op op) {
    Halves<size, is_shared> halves;
    if (!halves.find(warp, op.operands[0], Access::write) || !halves.is_row) return false;
    constexpr u32 span = half_warp * size;
    const Location& start = halves.start;
    if (is_shared) {
      // The gaps between shared variables are longer than a row, so its ends tell whether it leaves one.
      const auto ends = [&](u64 offset) { return start.states[offset] | start.states[offset + span - 1]; };
      if (((ends(halves.first) | ends(halves.second)) & outside) != 0) return false;
    }
    const Words words = read_sources(warp, op);
    halves.observe(warp, Access::write, words.data());
    for (unsigned half = 0; half < 2; ++half) {
      const u64 offset = half == 0 ? halves.first : halves.second;
      std::memcpy(start.bytes + offset, &words[half * half_warp * count], span);
      if (start.states) std::memset(start.states + offset, written, span);
    }
    warp.polling.note(start.address + halves.first, words[0], 0);
    return true;
  }

  static void run(Warp& warp, Op op) {
    const Footprint footprint(warp, op, op.operands[0], Access::write);
    const Words words = read_sources(warp, op);
    if (!write_lanes(footprint, warp.lanes, words)) return op.general(warp, op);
    footprint.note_for_polling(words[first_of(warp.lanes) * count], 0);
  }

 private:
  using Words = std::array<Word, std::size_t{warp_size} * count>;
  static constexpr u32 size = sizeof(Word) * count;

  static Words read_sources(const Warp& warp, Op op) {
    const Operand* sources = &op.operands[1];
    const bool has_halves = count > 1 && sources[0].bits == 64;
    std::array<const Plane*, count> planes;
    for (unsigned i = 0; i < count; ++i)
      planes[i] = has_halves ? warp.planes(sources[i / 2]) + i % 2 : warp.planes(sources[i]);
    Words words;
    CUSHIM_LANE_LOOP
    for (std::size_t lane = 0; lane < warp_size; ++lane) {
      CUSHIM_UNROLLED_LOOP
      for (std::size_t i = 0; i < count; ++i) words[lane * count + i] = static_cast<Word>((*planes[i])[lane]);
    }
    return words;
  }

  static bool write_lanes(const Footprint& footprint, LaneMask lanes, const Words& words) {
    const Location start = footprint.start;
    Plane offsets;
    if (!footprint.find_offsets<size>(offsets)) return false;
    if (start.space == Space::shared) {
      // A variable starts on a boundary of any size, so an aligned access can leave it only at the end.
      unsigned states = 0;
      for (const u32 offset : offsets) states |= start.states[offset + size - 1];
      if ((states & outside) != 0) return false;
    }
    footprint.observe(Access::write, size, words.data());
    for_lanes(lanes, [&](unsigned lane) {
      std::memcpy(start.bytes + offsets[lane], &words[lane * count], size);
      if (start.states) std::memset(start.states + offsets[lane], written, size);
    });
    return true;
  }
};

template <class Word>
Word updated_integer(Op op, Word old, Word operand) {
  if (op.operation == Operation::add) return old + operand;
  const Type& type = op.type();
  return static_cast<Word>(atomic_result(op.operation, type, type.extend(old), type.extend(operand), false));
}

u32 updated_float(u32 old, u32 operand, bool flushes) {
  const auto flushed = [flushes](float value) { return flushes ? fast_float::flushed(value) : value; };
  return fast_float::canonical(flushed(flushed(std::bit_cast<float>(old)) + flushed(std::bit_cast<float>(operand))));
}

template <class Word, bool is_float = false>
void update_words(Warp& warp, Op op) {
  constexpr u32 size = sizeof(Word);
  const std::size_t address_index = op.operands[0].written ? 1 : 0;
  const Footprint footprint(warp, op, op.operands[address_index], Access::update);
  const Location& start = footprint.start;
  Plane offsets;
  if (warp.observer || !footprint.find_offsets<size>(offsets)) return op.general(warp, op);
  u64 differences = 0;
  for (const u32 offset : offsets) differences |= start.states ? unwritten_among<size>(start.states + offset) : 0;
  if (differences != 0) return op.general(warp, op);

  const PlaneReader<Word> operands(warp, op.operands[address_index + 1]);
  Lanes results{};
  for_lanes(warp.lanes, [&](unsigned lane) {
    Word word = word_at<Word>(start.bytes, offsets[lane]);
    results[lane] = word;
    if constexpr (is_float) {
      word = updated_float(word, operands[lane], start.space == Space::global);
    } else {
      word = updated_integer(op, word, operands[lane]);
    }
    std::memcpy(start.bytes + offsets[lane], &word, size);
  });
  footprint.note_for_polling(static_cast<u32>(results[first_of(warp.lanes)]),
                             op.result_is_read ? poll_source(op, start.space, false) : 0);
  if (address_index == 1) warp.write(op, 0, results);
}

/// A kernel's parameter is the same for every lane.
void load_parameter(Warp& warp, Op op) {
  const std::vector<std::byte>& parameters = warp.block.launch.parameters;
  const Operand& address = op.operands[1];
  const u64 offset = warp.planes(address)[0][0] + address.offset - kernel_parameters_address;
  const u64 size = op.operands[0].is_wide ? 8 : 4;
  if (offset >= parameters.size() || parameters.size() - offset < size || (offset & (size - 1)) != 0)
    return op.general(warp, op);
  const auto low = word_at<u32>(parameters.data(), offset), high = word_at<u32>(parameters.data(), offset + size - 4);
  Plane* result = warp.result_planes(op.operands[0]);
  fill_plane(warp, result[0], low);
  if (size == 8) fill_plane(warp, result[1], high);
}

bool is_kernel_parameter(Op op) {
  return op.operands[1].is_constant() && op.operands[0].is_wide == (op.type().bits == 64);
}

/// A narrow register holds an address only in a window, and is then not extended by its sign.
bool has_plain_operands(Op op) {
  return std::ranges::all_of(op.operands, [&](const Operand& operand) {
    if (!operand.is_address) return operand.offset == 0;
    return operand.is_wide || (operand.bits == 32 && window_of(op.space()) != 0);
  });
}

template <std::size_t size>
bool is_plain_access(Op op) {
  return std::size_t{op.type().bytes()} * op.width == size && has_plain_operands(op) &&
         (op.used_bytes & low_bits(size)) == low_bits(size);
}

/// Halves fill each result's planes with the bytes as they are.
bool extends_nothing(Op op) {
  return std::ranges::all_of(op.operands, [&](const Operand& operand) {
    return !operand.written ||
           (operand.is_wide == (op.type().bits >= 64) && (op.type().bits >= 32 || !operand.is_signed));
  });
}

template <std::size_t size>
bool may_be_global(Op op) {
  return window_of(op.space()) == 0 && is_plain_access<size>(op) && extends_nothing(op);
}

template <std::size_t size>
bool is_weak_access(Op op) {
  return op.order == MemoryOrder::weak && !op.bypasses_cache && is_plain_access<size>(op) && extends_nothing(op);
}

template <std::size_t size>
bool is_invariant_access(Op op) {
  return op.invariant_access != Instruction::no_invariant_access && is_weak_access<size>(op);
}

template <std::size_t size>
bool is_plain_atomic(Op op) {
  return op.operation != Operation::cas && op.width == 1 && is_plain_access<size>(op);
}

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): templates and their arguments take none
#define PTX_TIERS(words, types, Kind, Word, count, is_shared, fits) \
  {words " " types " *", tiers_of<&Kind<Word, count>::by_halves<is_shared>, Kind<Word, count>::run>(fits<sizeof(Word) * (count)>)}
#define PTX_USUAL(types, Word, count) \
  {"ld $shared " types " *", tiers_of<Load<Word, count>::by_known_halves, &Load<Word, count>::by_halves<true>, Load<Word, count>::run>( \
                                 is_invariant_access<sizeof(Word) * (count)>)}, \
  PTX_TIERS("ld $shared", types, Load, Word, count, true, is_weak_access), \
  PTX_TIERS("st $shared", types, Store, Word, count, true, is_weak_access), \
  PTX_TIERS("ld|ldu", types, Load, Word, count, false, may_be_global), \
  PTX_TIERS("st", types, Store, Word, count, false, may_be_global), \
  PTX_ACCESS(types, variants_of, Word, count)
#define PTX_ACCESS(types, compiled, Word, count) \
  {"ld|ldu " types " *", compiled<Load<Word, count>::run>(is_plain_access<sizeof(Word) * (count)>)}, \
  {"st " types " *", compiled<Store<Word, count>::run>(is_plain_access<sizeof(Word) * (count)>)}
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

constexpr Specialization rows[] = {
    {"ld param|param::entry $32bit|$64bit", variants_of<load_parameter>(is_kernel_parameter)},
    PTX_ACCESS("b8|u8|s8", variants_of, u8, 1),
    PTX_ACCESS("b8|u8|s8", portable_only, u8, 2),
    PTX_ACCESS("b8|u8|s8", portable_only, u8, 4),
    PTX_USUAL("b16|u16|s16", u16, 1),
    PTX_ACCESS("b16|u16|s16", portable_only, u16, 2),
    PTX_ACCESS("b16|u16|s16", portable_only, u16, 4),
    PTX_USUAL("$32bit|$64bit|b128", u32, 1),
    PTX_USUAL("$32bit|$64bit|b128", u32, 2),
    PTX_USUAL("$32bit|$64bit|b128", u32, 4),
    {"atom|red b32|u32|s32 *", portable_only<update_words<u32>>(is_plain_atomic<4>)},
    {"atom|red b64|u64|s64 *", portable_only<update_words<u64>>(is_plain_atomic<8>)},
    {"atom|red add f32 *", portable_only<update_words<u32, true>>(is_plain_atomic<4>)},
};

}  // namespace
}  // namespace fast_memory

std::span<const Specialization> memory_specializations() { return fast_memory::rows; }

}  // namespace cushim::ptx
