#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tarjuma {

enum class FactorMethod : uint8_t { none, strings, embeddings };
constexpr std::array<std::string_view, 3> kFactorMethodNames{"none", "strings", "embeddings"};

// A word written as word|stem|TAG takes about this many times the pieces.
constexpr int64_t kStringGrowth = 5;

struct FactorOptions {
  FactorMethod method = FactorMethod::none;
  std::string english = "en";      // The language that is tagged,
  std::filesystem::path treebank;  // if there is one
  std::filesystem::path tagger;    // of these.
  std::vector<std::string> given;  // Languages whose text has its factors already.
  int64_t stems = 10'000;
  std::filesystem::path model;  // A model folder whose factors are taken, in place of all else.
};

// What is done to the spaces of a translation. The two methods are the factored paper's.
enum class Spacing : uint8_t { natural, method1, method2 };
constexpr std::array<std::string_view, 3> kSpacingNames{"natural", "method1", "method2"};

}  // namespace tarjuma
