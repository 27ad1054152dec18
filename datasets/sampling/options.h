#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tarjuma {

enum class Objective : uint8_t { mlm, tlm, clm };
constexpr std::array<std::string_view, 3> kObjectiveNames{"mlm", "tlm", "clm"};
constexpr std::string_view name_of(Objective objective) {
  return kObjectiveNames[static_cast<size_t>(objective)];
}

// What the size of a language is measured in.
enum class SizeUnit : uint8_t { tokens, sentences };
constexpr std::array<std::string_view, 2> kSizeUnitNames{"tokens", "sentences"};

struct MaskingOptions {
  double rate = 0.15;
  double alpha = 0.5;  // A piece is chosen with weight count^-alpha.
};

// Everything that decides the examples and masks of a stage, but for its key.
struct SamplingOptions {
  std::map<Objective, double> objectives;  // With their weights.
  std::map<std::string, double> corpora;   // With factors for their weights. Empty means all.
  std::vector<std::string> directions;     // Such as "hi-mr". Empty means all.
  int64_t batch_tokens = 8192;
  int64_t batch_sentences = 0;  // If positive, in place of batch_tokens.
  int64_t stream_length = 256;
  double language_alpha = 0.5;  // A language is drawn with weight size^alpha.
  SizeUnit language_size = SizeUnit::tokens;
  MaskingOptions masking;
};

}  // namespace tarjuma
