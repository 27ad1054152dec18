#include "launch/init/rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace tarjuma {
namespace {

struct Size {
  double least_core_seconds;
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

constexpr std::array<Size, 6> kSizes{{{0, 2, 1, 128, 1500, 2048, 6e-3},
                                      {200, 2, 3, 128, 4000, 2048, 6e-3},
                                      {2400, 4, 4, 128, 4000, 4096, 4e-3},
                                      {20'000, 4, 4, 256, 6000, 4096, 3e-3},
                                      {180'000, 6, 4, 384, 8000, 8192, 2e-3},
                                      {600'000, 6, 6, 512, 16000, 16384, 2e-3}}};

constexpr double kCharactersInAToken = 3.2;
constexpr double kOperationsInACoreSecond = 4e10;

double count_core_seconds(const Situation& situation) {
  constexpr int kCoresInAGpu = 75;
  return situation.seconds * (situation.has_gpu ? kCoresInAGpu : situation.cores);
}

// The largest that both the time and the text can feed, at a character for each parameter.
Size choose_size(const Situation& situation) {
  Size chosen = kSizes[0];
  for (const Size& size : kSizes) {
    if (count_core_seconds(situation) >= size.least_core_seconds &&
        situation.parallel_characters + situation.mono_characters >= size.parameters())
      chosen = size;
  }
  return chosen;
}

// By how often each pair is read in each direction. Until then, dropout only slows learning.
double choose_dropout(double passes) {
  constexpr std::array<std::pair<double, double>, 3> kFromPasses{{{50, 0.2}, {6, 0.1}, {4, 0.05}}};
  for (const auto& [least, dropout] : kFromPasses) {
    if (passes >= least) return dropout;
  }
  return 0;
}

constexpr double kPassesForPatience = 100;

constexpr std::string_view kSteadyRate =
    R"(schedule = "constant"  # The rate falls in the next stage.
average = 300  # Which makes up for that here.
)";

struct Proposal {
  const Situation& situation;
  Size size = choose_size(situation);
  double tokens =
      count_core_seconds(situation) * kOperationsInACoreSecond / size.operations_per_token();
  bool has_both_directions = situation.direction.empty();
  double passes =
      tokens * kCharactersInAToken / situation.parallel_characters / (has_both_directions ? 2 : 1);
  int batch_tokens = std::max(size.batch_tokens, 256 * std::min(situation.cores, 256));
  double updates = tokens / batch_tokens;

  std::string model() const {
    constexpr double kCharactersForAPiece = 1000;
    constexpr std::string_view kText = R"(
[vocabulary]
size = {}  # Small, so that each piece is seen often.

[model]
type = "transformer"
layers = {}
decoder_layers = {}
width = {}
heads = {}
feed_forward = {}
dropout = {}
)";
    const double pieces =
        100 * std::round(situation.parallel_characters / kCharactersForAPiece / 100);
    return fmt::format(kText, std::clamp<double>(pieces, 500, size.pieces), size.layers,
                       size.decoder_layers, size.width, size.width / 64, 2 * size.width,
                       choose_dropout(passes / (1 + synthetic_pairs_for_a_real_one())));
  }

  std::string stage(const char* name, double share, const std::string& direction) const {
    constexpr std::string_view kText = R"(
[[stage]]
name = "{}"
time = "{}s"  # Or steps, a number of updates.
optimiser = "muon"
learning_rate = {}
warmup = 30
batch_tokens = {}
stream_length = 128
valid_every = {}  # The best validated weights win.
)";
    std::string text = fmt::format(kText, name, std::floor(share * situation.seconds * 10) / 10,
                                   size.learning_rate, batch_tokens,
                                   std::clamp(100 * std::ceil(share * updates / 600), 200.0,
                                              passes >= kPassesForPatience ? 500.0 : 5000.0));
    if (!direction.empty()) text += fmt::format("directions = [\"{}\"]\n", direction);
    if (passes >= kPassesForPatience)
      text += "patience = 10  # There may be more time than this text can use.\n";
    return text;
  }

  std::string copying_first() const {
    constexpr std::string_view kText =
        R"(# Copying comes first: it teaches attention sooner than translating does.
objectives = {{ mt = 1, denoise = [[0, 20], [{}, 2], [{}, 0]] }}
noise_shuffle = 0
noise_mask = 0
)";
    const double steps = std::clamp(std::round(updates / 6), 1.0, 200.0);
    return fmt::format(kText, steps, 2 * steps);
  }

  // With one direction, the time spent on the other must be earned back too.
  bool gains_from_back_translation() const {
    return passes >= (has_both_directions ? 4 : 16) &&
           situation.mono_characters >= situation.parallel_characters / 20;
  }

  double synthetic_pairs_for_a_real_one() const {
    const double targets = situation.parallel_characters / (has_both_directions ? 1 : 2);
    return gains_from_back_translation() ? std::min(1.0, situation.mono_characters / targets) : 0;
  }

  // With no more synthetic text in a language than there is real.
  std::string back_translating() const {
    constexpr std::string_view kText = R"(objectives = ["mt"]
decay = 1
synthetic_lines = {}  # The first stage's model translates these back, in the time left over.
)";
    const double part =
        std::min(1.0, situation.parallel_characters / 2 / situation.mono_characters);
    return fmt::format(kText, std::ceil(part * situation.mono_lines));
  }
};

}  // namespace

std::string propose_training(const Situation& situation) {
  const Proposal proposal{situation};
  if (!proposal.gains_from_back_translation())
    return proposal.model() + proposal.stage("translate", 1, situation.direction) +
           proposal.copying_first();
  return proposal.model() + proposal.stage("first", 0.4, "") + std::string(kSteadyRate) +
         proposal.copying_first() + proposal.stage("translate", 0.53, situation.direction) +
         proposal.back_translating();
}

}  // namespace tarjuma
