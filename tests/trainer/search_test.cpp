#include "trainer/decode/search.h"

#include <ATen/TensorOperators.h>
#include <c10/core/GradMode.h>
#include <fmt/ranges.h>

#include <cmath>

#include "tests/helpers/reference.h"
#include "trainer/decode/ensemble.h"
#include "trainer/decode/splitting.h"
#include "trainer/model/network.h"

namespace tarjuma::tests {
namespace {

using Tokens = std::vector<Token>;

// Six pieces, of which 1 is </s>, and 0 and 3 are banned.
class Search : public DeviceTest {
 protected:
  static Network make_network(uint64_t seed) {
    Network network({.layers = 1,
                     .decoder_layers = 2,
                     .heads = 2,
                     .width = 16,
                     .feed_forward = 16,
                     .positions = 16,
                     .dropout = 0,
                     .attention_dropout = 0,
                     .vocabulary_size = 6,
                     .languages = {"a", "b"}},
                    test_device().traits.place, test_device().traits.precision, Use::translating);
    network.parameters.initialise(Key(seed));
    return network;
  }
  static Searcher searcher_for(const Decodable& model, int64_t batch_tokens = 4096) {
    return {model,
            {{false, false, true, false, true, true}, 1},
            test_device().traits.place,
            batch_tokens};
  }
  static Request request_for(const Tokens& source, int64_t most_pieces) {
    return {{Sentence::framed(source, 0, 1), 1}, most_pieces};
  }

  // Each piece's, and that of </s>, by plain ATen with no cache.
  static Tensor log_probabilities(const Network& network, const Request& request,
                                  const Tokens& pieces) {
    NamedTensors weights = network.parameters.by_name(network.parameters.values());
    for (auto& [name, weight] : weights) weight = reference::leaf(weight);
    Batch batch;
    batch.append(Sequence::translation(request.prompt.source, Sentence::framed(pieces, 1, 1)));
    const DeviceBatch sent(batch, at::kCPU);
    return reference::transformer_logits(weights, network.model.options(), sent, Objective::mt)
        .log_softmax(1)
        .gather(1, sent.targets.to(at::kLong).unsqueeze(1));
  }

  static std::vector<Tokens> all_outputs(size_t most_pieces) {
    std::vector<Tokens> all{{2}, {4}, {5}};
    for (size_t i = 0; all[i].size() < most_pieces; ++i) {
      const Tokens start = all[i];
      for (const Token piece : {2, 4, 5}) all.emplace_back(start).push_back(piece);
    }
    return all;
  }
};
TARJUMA_ON_EVERY_DEVICE(Search);

TEST_P(Search, AFullWidthBeamEqualsExhaustiveSearch) {
  const Network network = make_network(1);
  const Request request = request_for({2, 5, 4}, 3);
  const double tolerance = 10 * precision_of_device();
  for (const LengthPenalty penalty : {LengthPenalty::xlm, LengthPenalty::gnmt}) {
    std::map<Tokens, double> scores;
    for (const Tokens& pieces : all_outputs(3)) {
      const auto length = static_cast<double>(pieces.size() + 1);
      scores[pieces] = log_probabilities(network, request, pieces).sum().item<double>() /
                       std::pow(penalty == LengthPenalty::xlm ? length : (5 + length) / 6, 0.7);
    }
    const Hypotheses found =
        searcher_for(network.model).search({&request, 1}, {39, penalty, 0.7})[0];
    EXPECT_TRUE(std::ranges::is_sorted(found, std::greater(), &Hypothesis::score));
    for (const Hypothesis& hypothesis : found) {
      EXPECT_NEAR(hypothesis.score, scores.at(hypothesis.pieces), tolerance);
      scores.erase(hypothesis.pieces);
    }
    EXPECT_THAT(scores, testing::IsEmpty());
  }
}

TEST_P(Search, NeighboursAndBatchSizeChangeNothing) {
  const Network network = make_network(2);
  const std::vector requests{request_for({2}, 9), request_for({4, 4, 5, 2, 2, 5}, 2),
                             request_for({5, 2}, 6)};
  const SearchOptions options{.beam = 3, .coverage_penalty = 0.4};
  const std::vector<Hypotheses> together = searcher_for(network.model).search(requests, options);
  const std::vector<Hypotheses> apart = searcher_for(network.model, 1).search(requests, options);
  for (size_t i = 0; i < requests.size(); ++i) {
    EXPECT_NEAR(together[i][0].score, apart[i][0].score, 10 * precision_of_device());
    Request given = requests[i];
    given.given = together[i][0].pieces;
    EXPECT_NEAR(searcher_for(network.model).search({&given, 1}, options)[0].at(0).score,
                together[i][0].score, 10 * precision_of_device());
  }
}

TEST_P(Search, TheCoveragePenaltyIsGnmts) {
  const Network network = make_network(3);
  Request request = request_for({2, 4, 5}, 9);
  request.given = {4, 4};
  const c10::NoGradGuard no_gradients;
  const auto decoding = network.model.start({&request.prompt, 1}, /*tracks_coverage=*/true);
  for (const Token token : {1, 4, 4}) decoding->step(std::array{0}, std::array{token});
  const Hypothesis found = searcher_for(network.model)
                               .search({&request, 1}, {.alpha = 0, .coverage_penalty = 0.4})[0][0];
  EXPECT_NEAR(found.score - found.log_probability,
              0.4 * decoding->coverage().clamp_max(1).log().sum().item<double>(), 1e-4);
}

TEST_P(Search, AnEnsembleAveragesProbabilities) {
  const std::array networks{make_network(4), make_network(5)};
  const Ensemble ensemble({&networks[0].model, &networks[1].model});
  const Request request = request_for({5, 2}, 4);
  const Hypothesis found = searcher_for(ensemble).search({&request, 1}, {})[0][0];
  const Tensor mean = (log_probabilities(networks[0], request, found.pieces).exp() +
                       log_probabilities(networks[1], request, found.pieces).exp()) /
                      2;
  EXPECT_NEAR(found.log_probability, mean.log().sum().item<double>(), 10 * precision_of_device());
}

TEST_P(Search, SamplesFollowTheTemperedDistribution) {
  const Network network = make_network(6);
  std::vector requests(300, request_for({4}, 1));
  for (size_t i = 0; i < requests.size(); ++i) requests[i].key = Key(i);
  std::map<Tokens, double> counts;
  for (const Hypotheses& found : searcher_for(network.model).search(requests, {.temperature = 2}))
    ++counts[found[0].pieces];
  std::vector<double> seen;
  std::vector<double> chances;
  for (const Tokens& pieces : all_outputs(1)) {
    seen.push_back(counts[pieces]);
    chances.push_back(
        std::exp(log_probabilities(network, requests[0], pieces)[0].item<double>() / 2));
  }
  EXPECT_EQ(counts.size(), 3);
  EXPECT_TRUE(follows(seen, chances));
}

using Splitting = FolderTest;

TEST_F(Splitting, IsAtSentenceEndsAndThenWordsAndLosesNothing) {
  const Lines sentences = sample_lines("train.hi");
  add_corpus("a", {{"hi", sentences}});
  const Vocabulary vocabulary = prepare().vocabulary;
  const auto parts_of = [&](const std::string& line, Lengths learnt) {
    Lines parts;
    for (const auto& [part, factors] : LineEncoder{vocabulary, {}, "hi"}.split(line, learnt)) {
      EXPECT_LE(std::ssize(part), learnt.longest);
      parts.push_back(vocabulary.decode(part));
    }
    return parts;
  };
  const std::string two = sentences[0] + " " + sentences[1];
  EXPECT_THAT(parts_of(two, {30, 60}), ElementsAre(two));
  EXPECT_EQ(parts_of(fmt::to_string(fmt::join(sentences, " ")), {10, 60}), sentences);
  EXPECT_THAT(parts_of(" \u00A0\t", {10, 60}), ElementsAre());
  const std::string endless = made_up_lines(1, 7, 500)[0];
  EXPECT_EQ(fmt::to_string(fmt::join(parts_of(endless, {5, 20}), " ")), endless);
  const std::string unbroken = "日本語のとても長い文には空白がありません";
  EXPECT_EQ(fmt::to_string(fmt::join(parts_of(unbroken, {3, 10}), "")), unbroken);
}

}  // namespace
}  // namespace tarjuma::tests
