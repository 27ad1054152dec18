#pragma once

#include "datasets/prepare/options.h"
#include "launch/recipe/section.h"
#include "trainer/loop/options.h"

namespace tarjuma {

// [[corpus]], [vocabulary], [factors] and [prepare].
// `start_from` is the model that gives the vocabulary, or empty.
PrepareOptions read_text_sections(Section& recipe, const std::filesystem::path& start_from);
FactorMethod read_factor_method(Section& recipe);
// The seed, [model], [sampling], [[stage]] and [test].
TrainingOptions read_training_sections(Section& recipe);

}  // namespace tarjuma
