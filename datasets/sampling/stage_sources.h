#pragma once

#include <vector>

#include "datasets/sampling/source.h"

namespace tarjuma {

// The sources, among the corpora with this role, that a stage's objectives read.
// Throws InputError if the stage names a corpus or direction that the data lacks.
std::vector<Source> find_sources(const PreparedData& data, Role role,
                                 const SamplingOptions& options);

}  // namespace tarjuma
