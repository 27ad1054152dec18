#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tarjuma {

enum class Objective : uint8_t { mlm, tlm, clm, mt, denoise, backtranslate };
constexpr std::array<std::string_view, 6> kObjectiveNames{"mlm", "tlm",     "clm",
                                                          "mt",  "denoise", "backtranslate"};
constexpr std::string_view name_of(Objective objective) {
  return kObjectiveNames[std::to_underlying(objective)];
}
// True if the encoder reads one sentence and the decoder writes another.
constexpr bool has_source(Objective objective) { return objective >= Objective::mt; }

// What the size of a language is measured in.
enum class SizeUnit : uint8_t { tokens, sentences };
constexpr std::array<std::string_view, 2> kSizeUnitNames{"tokens", "sentences"};

// An objective's weight: straight lines between knots, and constant outside them.
struct Weight {
  using Knots = std::map<int64_t, double>;  // By step.

  Weight(double constant = 1) : knots{{0, constant}} {}
  explicit Weight(Knots by_step) : knots(std::move(by_step)) {}

  double at(int64_t step) const {
    const auto after = knots.upper_bound(step);
    if (after == knots.begin()) return after->second;
    const auto [start, weight] = *std::prev(after);
    if (after == knots.end()) return weight;
    const double way =
        static_cast<double>(step - start) / static_cast<double>(after->first - start);
    return weight + way * (after->second - weight);
  }

  Knots knots;
};

struct MaskingOptions {
  double rate = 0.15;
  double alpha = 0.5;  // A piece is chosen with weight count^-alpha.
};

struct NoiseOptions {
  // What denoising does to a sentence, in this order.
  double shuffle = 3;  // Each piece moves by less than this.
  double drop = 0.1;
  double mask = 0.1;
  // With any source, the chance that a piece which the encoder or the decoder reads is masked.
  double word_dropout = 0;
};

// Everything that decides the examples and masks of a stage, but for its key.
struct SamplingOptions {
  std::map<Objective, Weight> objectives;
  std::map<std::string, double> corpora;  // With factors for their weights. Empty means all.
  std::vector<std::string> directions;    // Such as "hi-mr". Empty means all.
  int64_t batch_tokens = 8192;
  int64_t batch_sentences = 0;  // If positive, in place of batch_tokens.
  int64_t stream_length = 256;
  double language_alpha = 0.5;  // A language is drawn with weight size^alpha.
  SizeUnit language_size = SizeUnit::tokens;
  double bpe_dropout = 0;
  MaskingOptions masking;
  NoiseOptions noise;

  bool has_direction(const std::string& from, const std::string& to) const {
    return directions.empty() || std::ranges::contains(directions, from + '-' + to);
  }
};

}  // namespace tarjuma
