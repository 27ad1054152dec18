#pragma once

#include <span>

#include "trainer/decode/search.h"

namespace tarjuma {

// Replaces each sequence's source, which is a copy of its target, by the model's own greedy
// translation into the source's language.
void back_translate(const Searcher& searcher, int64_t positions, std::span<Sequence> sequences);

}  // namespace tarjuma
