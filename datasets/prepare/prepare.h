#pragma once

#include <cstdint>
#include <filesystem>

#include "datasets/prepare/options.h"
#include "support/arithmetic.h"

namespace tarjuma {

// What to do with a folder that was prepared from other text or settings.
enum class IfStale : uint8_t { replace, refuse };

// Turns text into a vocabulary, shards and a manifest in `folder`, in three steps. Each throws
// Stopped if a stop is requested, and a later start goes on. The result does not depend on the
// number of ranks or threads.
struct Preparation {
  const PrepareOptions& options;
  std::filesystem::path folder;

  // On one rank: surveys the text and learns the vocabulary. False if the folder is up to date.
  bool begin(int threads, IfStale if_stale = IfStale::replace) const;
  // Then on all ranks,
  void encode(int threads, RankShare share = {}) const;
  // and then on one.
  void finish() const;
};

}  // namespace tarjuma
