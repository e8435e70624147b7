// Philox 4x32-10, of Salmon and others, "Parallel random numbers: as easy as 1, 2, 3", as cuRAND lays out its counter.
#include <array>

#include "driver/tensors/entry.hpp"

namespace cushim::sim {
namespace {

using PhiloxWords = std::array<std::uint32_t, 4>;

std::uint32_t low_word(std::uint64_t value) { return static_cast<std::uint32_t>(value); }
std::uint32_t high_word(std::uint64_t value) { return static_cast<std::uint32_t>(value >> 32); }

PhiloxWords philox(std::uint64_t seed, std::uint64_t sequence, std::uint64_t position) {
  constexpr int rounds = 10;
  constexpr std::uint64_t first_multiplier = 0xD2511F53, second_multiplier = 0xCD9E8D57;
  constexpr std::uint32_t first_key_step = 0x9E3779B9, second_key_step = 0xBB67AE85;

  PhiloxWords words{low_word(position), high_word(position), low_word(sequence), high_word(sequence)};
  std::uint32_t first_key = low_word(seed);
  std::uint32_t second_key = high_word(seed);
  for (int round = 0; round < rounds; ++round) {
    const std::uint64_t first = first_multiplier * words[0];
    const std::uint64_t second = second_multiplier * words[2];
    words = {high_word(second) ^ words[1] ^ first_key, low_word(second), high_word(first) ^ words[3] ^ second_key,
             low_word(first)};
    first_key += first_key_step;
    second_key += second_key_step;
  }
  return words;
}

}  // namespace

CUSHIM_SIM_EXPORT void cushimSimPhilox(uint64_t seed, uint64_t offset, uint64_t threads, uint64_t draws,
                                       uint32_t* words) {
  constexpr std::size_t per_draw = PhiloxWords().size();
  for (std::uint64_t draw = 0; draw < draws; ++draw) {
    for (std::uint64_t thread = 0; thread < threads; ++thread) {
      const PhiloxWords drawn = philox(seed, thread, offset / per_draw + draw);
      for (std::size_t word = 0; word < per_draw; ++word)
        words[(draw * per_draw + word) * threads + thread] = drawn[word];
    }
  }
}

}  // namespace cushim::sim
