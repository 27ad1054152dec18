#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "datasets/prepare/held_out.h"
#include "datasets/prepare/options.h"

namespace tarjuma {

enum class Verdict : uint8_t {
  kept,
  cleaned,
  broken,
  empty,
  foreign,
  held_out,
  too_long,
  unequal,
  duplicate
};

constexpr bool is_dropped(Verdict verdict) { return verdict > Verdict::cleaned; }
// The reason for a drop, as the manifest gives it.
std::string name_of(Verdict verdict);

// Decides what becomes of a line of training text, for the vocabulary and the shards alike.
struct LineFilter {
  HeldOutLines held_out;
  std::set<std::string> uncleaned_languages;  // Those in Latin script, or with factors given.

  // Cleans `line` in place.
  Verdict apply(const CorpusOptions& corpus, size_t side, std::string& line) const;
};

}  // namespace tarjuma
