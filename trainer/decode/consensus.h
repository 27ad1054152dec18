#pragma once

#include <span>
#include <string>

namespace tarjuma {

// Minimum Bayes risk: the candidate with the highest mean chrF against all of them.
size_t find_consensus(std::span<const std::string> candidates);

}  // namespace tarjuma
