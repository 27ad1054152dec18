#pragma once

#include <functional>
#include <string>
#include <vector>

#include "datasets/text/line_reader.h"

// For commands that turn lines of input into standard output.
namespace tarjuma {

struct Input {
  // Standard input, if the path is empty.
  explicit Input(const std::filesystem::path& path);

  // False at the end. Throws InputError at a line that is not text, or lacks its factors.
  bool read(std::string& line);

  LineReader reader;
  bool has_factors = false;
};

// Gives `answer` the input a window at a time, or as much as has arrived, and prints what it
// returns. The lines before a bad one are answered before it is reported.
void answer_lines(Input& input, size_t window_bytes,
                  const std::function<std::string(const std::vector<std::string>&)>& answer);

}  // namespace tarjuma
