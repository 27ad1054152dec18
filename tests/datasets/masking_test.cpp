#include "datasets/sampling/masking.h"

#include <cmath>

#include "tests/helpers/fixtures.h"

namespace tarjuma::tests {
namespace {

class Masking : public FolderTest {
 protected:
  // Three pieces, with counts of 1600, 100 and 25.
  PreparedData prepare_counts() {
    Lines lines(1600, "क");
    lines.insert(lines.end(), 100, "ख");
    lines.insert(lines.end(), 25, "ग");
    add_corpus("a", {{"hi", lines}});
    return prepare();
  }
  Sequence masked(const Masker& masker, const std::vector<Token>& tokens,
                  Objective objective = Objective::mlm) {
    Sequence sequence{.tokens = tokens};
    masker.apply(objective, sequence, random_);
    return sequence;
  }

  PreparedData data_ = prepare_counts();
  std::vector<Token> pieces_ = data_.vocabulary.encode("क ख ग");
  Random random_{Key(1)};
};

TEST_F(Masking, ChoosesFifteenPerCentAtAnyLength) {
  const Masker masker = Masker::for_training(data_, {});
  for (const size_t length : {9, 30, 256}) {
    const double mean = 0.15 * static_cast<double>(length);
    std::vector<double> rounded(2);
    for (int trial = 0; trial < 4000; ++trial) {
      ++rounded.at(masked(masker, std::vector(length, pieces_[0])).predicted.size() -
                   static_cast<size_t>(mean));
    }
    EXPECT_TRUE(follows(rounded, {std::ceil(mean) - mean, mean - std::floor(mean)}));
  }
}

TEST_F(Masking, MasksEightyReplacesTenAndKeepsTen) {
  const Masker masker = Masker::for_training(data_, {});
  std::vector<double> fates(3);
  std::vector<double> replacements(data_.vocabulary.size());
  for (int trial = 0; trial < 2000; ++trial) {
    Sequence sequence = masked(masker, std::vector(256, pieces_[0]));
    EXPECT_THAT(sequence.targets, testing::Each(pieces_[0]));
    for (const int32_t index : sequence.predicted) {
      const Token token = std::exchange(sequence.tokens[index], pieces_[0]);
      ++replacements[token];
      ++fates[token == data_.vocabulary.mask() ? 0 : 1 + static_cast<int>(token == pieces_[0])];
    }
    ASSERT_THAT(sequence.tokens, testing::Each(pieces_[0]));
  }
  const double by_chance = 0.1 / data_.vocabulary.size();
  EXPECT_TRUE(follows(fates, {0.8 + by_chance, 0.1 - 2 * by_chance, 0.1 + by_chance}));
  replacements.erase(replacements.begin() + pieces_[0]);
  replacements.erase(replacements.begin() + data_.vocabulary.mask());
  EXPECT_TRUE(follows(replacements, std::vector<double>(replacements.size(), 1)));
}

TEST_F(Masking, WeighsPiecesByCountAndSparesSpecialsAndTheFirstPlace) {
  const std::vector<Token> tokens{pieces_[2], pieces_[0], 1, pieces_[1], pieces_[2], 1};
  for (const double alpha : {0.0, 0.5, 1.0}) {
    const Masker masker = Masker::for_training(data_, {.alpha = alpha});
    std::vector<double> seen(tokens.size());
    // One place is chosen each time, so the chances are the weights themselves.
    for (int trial = 0; trial < 20'000; ++trial) ++seen[masked(masker, tokens).predicted.at(0)];
    EXPECT_EQ(seen[0] + seen[2] + seen[5], 0);
    EXPECT_TRUE(follows({seen[1], seen[3], seen[4]},
                        {std::pow(1600, -alpha), std::pow(100, -alpha), std::pow(25, -alpha)}));
  }
}

TEST_F(Masking, ValidationIsEvenAndAlwaysMasks) {
  const Masker masker = Masker::for_validation(data_);
  std::vector<double> seen(3);
  for (int trial = 0; trial < 5000; ++trial) {
    const Sequence sequence = masked(masker, {1, pieces_[0], pieces_[1], pieces_[2]});
    ASSERT_EQ(sequence.tokens[sequence.predicted.at(0)], data_.vocabulary.mask());
    ++seen[sequence.predicted[0] - 1];
  }
  EXPECT_TRUE(follows(seen, {1, 1, 1}));
}

TEST_F(Masking, ClmPredictsEachNextToken) {
  const Sequence sequence =
      masked(Masker::for_training(data_, {}), {20, 21, 1, 22}, Objective::clm);
  EXPECT_THAT(sequence.tokens, ElementsAre(20, 21, 1, 22));
  EXPECT_THAT(sequence.predicted, ElementsAre(0, 1, 2));
  EXPECT_THAT(sequence.targets, ElementsAre(21, 1, 22));
}

}  // namespace
}  // namespace tarjuma::tests
