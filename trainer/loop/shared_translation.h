#pragma once

#include <span>
#include <string>
#include <vector>

#include "trainer/decode/translator.h"
#include "trainer/loop/job.h"
#include "trainer/model/model.h"

namespace tarjuma {

// On this rank. Throws Stopped if a stop is requested.
std::vector<Translation> translate_alone(const Job& job, const Model& model,
                                         const Direction& direction,
                                         std::span<const std::string> lines,
                                         const SearchOptions& options, int64_t micro_batch_tokens);

// All ranks share the lines, and all get every translation. Throws Stopped if a stop is requested.
std::vector<std::string> translate_together(const Job& job, const Model& model,
                                            const Direction& direction,
                                            std::span<const std::string> lines,
                                            const SearchOptions& options,
                                            int64_t micro_batch_tokens);

}  // namespace tarjuma
