#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "datasets/shards/manifest.h"
#include "launch/recipe/recipe.h"
#include "support/record.h"

namespace tarjuma {

// What decides a run's result, with the data's identity in place of any path.
Json deciding_settings(const Recipe& recipe, const Manifest& data);

// The differences that forbid going on from a checkpoint of the stage with this index. That stage's
// budget and validation may change, and so may the stages after it, logging and saving.
std::vector<std::string> forbidden_changes(const Json& saved, const Json& current, int64_t stage,
                                           bool has_decoder = true);

}  // namespace tarjuma
