#pragma once

#include <cstdint>
#include <filesystem>

#include "datasets/prepare/options.h"

namespace tarjuma {

// What to do with a folder that was prepared from other text or settings.
enum class IfStale : uint8_t { replace, refuse };

// Turns text into a vocabulary, shards and a manifest in `folder`, unless it has them already.
void prepare_data(const PrepareOptions& options, const std::filesystem::path& folder, int threads,
                  IfStale if_stale = IfStale::replace);

}  // namespace tarjuma
