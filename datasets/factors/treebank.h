#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace tarjuma {

struct TaggedSentence {
  std::vector<std::string> words;
  std::vector<std::string> tags;
};

// Reads CoNLL-U, for its XPOS column, or lines of a word, a tab and a tag. A blank line ends a
// sentence. Throws InputError at any other line, or if there is no sentence.
void read_treebank(const std::filesystem::path& path,
                   const std::function<void(const TaggedSentence&)>& visit);

}  // namespace tarjuma
