#pragma once

#include "datasets/prepare/options.h"
#include "launch/recipe/section.h"
#include "trainer/loop/options.h"

namespace tarjuma {

// [[corpus]], [vocabulary] and [prepare].
PrepareOptions read_text_sections(Section& recipe);
// The seed, [model], [sampling] and [[stage]].
TrainingOptions read_training_sections(Section& recipe);

}  // namespace tarjuma
