#include "launch/init/rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace tarjuma {
namespace {

struct Size {
  int layers;
  int decoder_layers;
  int width;
  int pieces;
  int batch_tokens;
  double learning_rate;

  // With a feed-forward layer of twice the width.
  double parameters() const {
    return (8.0 * layers + 12.0 * decoder_layers) * width * width + 1.0 * pieces * width;
  }
  // A token is on one side, and so passes through half of them.
  double operations_per_token() const { return 3 * parameters(); }
};

constexpr std::array<Size, 6> kSizes{{{2, 1, 128, 1500, 2048, 6e-3},
                                      {3, 2, 128, 2000, 2048, 6e-3},
                                      {4, 2, 192, 3000, 4096, 4e-3},
                                      {6, 3, 256, 4000, 4096, 3e-3},
                                      {6, 3, 384, 8000, 8192, 2e-3},
                                      {8, 4, 512, 16000, 16384, 2e-3}}};

constexpr double kCharactersInAToken = 2.8;

double count_tokens(const Situation& situation, const Size& size) {
  constexpr double kOperationsOfACore = 4e10;  // In a second.
  constexpr double kOperationsOfAGpu = 3e12;
  const double rate = situation.has_gpu ? kOperationsOfAGpu : kOperationsOfACore * situation.cores;
  return situation.seconds * rate / size.operations_per_token();
}

// The largest that both the time and the text can feed.
Size choose_size(const Situation& situation) {
  constexpr double kTokensForAParameter = 10;
  constexpr double kCharactersForAParameter = 1;
  Size chosen = kSizes[0];
  for (const Size& size : kSizes) {
    const double characters = situation.parallel_characters + situation.mono_characters;
    if (count_tokens(situation, size) >= kTokensForAParameter * size.parameters() &&
        characters >= kCharactersForAParameter * size.parameters())
      chosen = size;
  }
  return chosen;
}

struct Proposal {
  const Situation& situation;
  Size size = choose_size(situation);
  double tokens = count_tokens(situation, size);
  // Over the pairs, in each direction.
  double passes = tokens * kCharactersInAToken / situation.parallel_characters /
                  (situation.direction.empty() ? 2 : 1);

  std::string model() const {
    constexpr double kCharactersForAPiece = 500;
    const double pieces = std::clamp<double>(
        100 * std::round(situation.parallel_characters / kCharactersForAPiece / 100), 500,
        size.pieces);
    return fmt::format(R"(
[vocabulary]
size = {}  # Small, so that each piece is seen often.

[model]  # A deep encoder and a shallow decoder.
type = "transformer"
layers = {}
decoder_layers = {}
width = {}
heads = {}
feed_forward = {}
dropout = {}
)",
                       pieces, size.layers, size.decoder_layers, size.width, size.width / 64,
                       2 * size.width,
                       passes < 8    ? 0
                       : passes < 30 ? 0.1
                                     : 0.2);
  }

  std::string stage(const char* name, double share, const std::string& direction,
                    const std::string& own_keys) const {
    const double updates = share * tokens / size.batch_tokens;
    std::string text = fmt::format(
        "\n[[stage]]\nname = \"{}\"\ntime = \"{}s\"  # Or steps, a number of updates.\n{}", name,
        std::floor(share * situation.seconds * 10) / 10, own_keys);
    if (!direction.empty()) text += fmt::format("directions = [\"{}\"]\n", direction);
    text += fmt::format(
        "optimiser = \"muon\"\nlearning_rate = {}\nwarmup = 30\nbatch_tokens = {}\nstream_length = "
        "128\n",
        size.learning_rate, size.batch_tokens);
    if (passes >= 8) text += "bpe_dropout = 0.1  # The pairs will be read many times over.\n";
    return text + fmt::format("valid_every = {}  # The best validated weights win.\n",
                              std::clamp(100 * std::ceil(updates / 600), 200.0, 5000.0));
  }
};

}  // namespace

std::string propose_training(const Situation& situation) {
  const Proposal proposal{situation};
  const std::string copying_first =
      "# Copying comes first: it teaches attention sooner than translating does.\n"
      "objectives = { mt = 1, denoise = [[0, 20], [200, 2], [400, 0]] }\nnoise_shuffle = "
      "0\nnoise_mask = 0\n";
  const bool back_translates =
      proposal.passes >= 8 && situation.mono_characters >= situation.parallel_characters / 20;
  if (!back_translates)
    return proposal.model() + proposal.stage("translate", 1, situation.direction, copying_first);
  // No more than about doubles the text.
  const double lines =
      std::ceil(situation.mono_lines *
                std::min(1.0, situation.parallel_characters / situation.mono_characters));
  return proposal.model() + proposal.stage("first", 0.4, "", copying_first) +
         proposal.stage("translate", 0.55, situation.direction,
                        fmt::format("objectives = [\"mt\"]\nsynthetic_lines = {}  # "
                                    "Back-translated by the first stage's model.\n",
                                    lines));
}

}  // namespace tarjuma
