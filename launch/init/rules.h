#pragma once

#include <cstdint>
#include <string>

namespace tarjuma {

// All that the choice of a recipe depends on.
struct Situation {
  double parallel_characters = 0;  // Of both sides.
  double mono_characters = 0;      // In the languages that are translated into,
  double mono_lines = 0;           // like these.
  std::string direction;           // Empty for all.
  double seconds = 0;
  bool has_gpu = false;
  int cores = 2;
};

// The vocabulary, model and stages of a recipe, as commented TOML. See docs/choosing.md.
std::string propose_training(const Situation& situation);

}  // namespace tarjuma
