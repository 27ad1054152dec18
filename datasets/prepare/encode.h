#pragma once

#include "datasets/prepare/workbench.h"
#include "support/arithmetic.h"

namespace tarjuma {

// Filters and encodes this rank's stretches onto the workbench, but for those that are there
// already. It opens only the files that hold them.
void encode_stretches(const PrepareOptions& options, const Workbench& workbench, int threads,
                      RankShare share);

}  // namespace tarjuma
