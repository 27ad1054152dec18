#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace tarjuma {

using WordCounts = std::unordered_map<std::string, int64_t>;

// Byte-pair encoding: the merged pieces in the order learnt, then the characters by falling count.
// There are fewer than `size` if the words cannot supply them. Characters too rare to earn a piece
// are left to byte fallback.
//
// SentencePiece's own trainer breaks ties by the order of a randomly seeded hash table, so on a
// small corpus it learns another vocabulary each time. Here the result follows from the counts.
std::vector<std::string> learn_bpe(const WordCounts& words, size_t size);

}  // namespace tarjuma
