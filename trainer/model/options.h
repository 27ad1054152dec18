#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tarjuma {

// The defaults are the XLM paper's.
struct ModelOptions {
  std::string type = "xlm";
  int64_t layers = 6;
  int64_t heads = 8;
  int64_t width = 256;
  int64_t feed_forward = 1024;
  int64_t positions = 512;
  double dropout = 0.1;
  double attention_dropout = 0.1;
  double norm_epsilon = 1e-12;

  // These follow from the data.
  int64_t vocabulary_size = 0;
  std::vector<std::string> languages;
};

}  // namespace tarjuma
