#pragma once

#include <vector>

#include "datasets/prepare/options.h"
#include "launch/commands/commands.h"

namespace tarjuma {

// The corpora in the files that `init` was given, with their languages, columns and absolute paths.
// Throws InputError if there is no telling what a file holds.
std::vector<CorpusOptions> identify_corpora(const InitOptions& options);

}  // namespace tarjuma
