#pragma once

#include <cstddef>
#include <cstdint>
#include <random>

namespace simulation {

/// The source of every choice in a schedule. It uses no standard distribution, since those differ
/// between libraries, and a seed must replay anywhere.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }
  bool percent(std::size_t chance) { return below(100) < chance; }

 private:
  std::mt19937_64 random_;
};

}  // namespace simulation
