#include "datasets/sampling/sampler.h"

#include <cmath>
#include <numeric>
#include <set>

#include "datasets/sampling/loader.h"
#include "datasets/sampling/noise.h"
#include "datasets/sampling/padding.h"
#include "datasets/shards/indexing.h"
#include "tests/helpers/fixtures.h"

namespace tarjuma::tests {
namespace {

TEST(ExampleOrder, EachEpochYieldsEachExampleOnce) {
  for (const auto& [examples, lanes] :
       {std::pair{1, 4}, {7, 32}, {1000, 1}, {5003, 3}, {70'001, 32}}) {
    const ExampleOrder order(examples, lanes, 16, Key(1));
    std::vector<std::vector<int>> seen(3, std::vector<int>(examples));
    for (int64_t drawn = 0; drawn < 3 * examples / lanes + 100; ++drawn) {
      for (int64_t lane = 0; lane < lanes; ++lane) {
        const auto [epoch, example] = order.at(lane, drawn);
        if (epoch < 3) ++seen[epoch].at(example);
      }
    }
    for (const std::vector<int>& epoch : seen) EXPECT_EQ(std::ranges::count(epoch, 1), examples);
  }
}

TEST(ExampleOrder, MixesTheWholeCorpusFromTheStartAndAnewEachEpoch) {
  constexpr int64_t kExamples = 1'000'000;
  const ExampleOrder order(kExamples, 32, 16, Key(1));
  std::vector<double> tenths(10);
  int neighbours = 0;
  int repeats = 0;
  for (int64_t lane = 0; lane < 32; ++lane) {
    // One draw from each window, since those of a block are not independent.
    for (int64_t drawn = 0; drawn < 64 * 40; drawn += 64) {
      const int64_t example = order.at(lane, drawn).example;
      ++tenths[example * 10 / kExamples];
      neighbours += static_cast<int>(std::abs(example - order.at(lane, drawn + 1).example) < 16);
      repeats += static_cast<int>(example == order.at(lane, drawn + kExamples / 32).example);
    }
  }
  EXPECT_TRUE(follows(tenths, std::vector<double>(10, 1)));
  EXPECT_LT(neighbours, 32 * 40 / 3);
  EXPECT_EQ(repeats, 0);
}

TEST(Packing, KeepsEverySequenceInOrderWithinTheLimit) {
  Random random(Key(1));
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<Sequence> sequences(random.below(30));
    std::vector<Token> expected;
    for (Sequence& sequence : sequences) {
      sequence.tokens.assign(1 + random.below(60), static_cast<Token>(expected.size()));
      expected.append_range(sequence.tokens);
    }
    std::vector<Token> packed;
    for (const Batch& batch : pack(sequences, 50)) {
      EXPECT_TRUE(batch.tokens.size() <= 50 || batch.offsets.size() == 2);
      packed.append_range(batch.tokens);
    }
    EXPECT_EQ(packed, expected);
  }
}

std::vector<Token> unmasked(Sequence sequence) {
  for (size_t i = 0; i < sequence.predicted.size(); ++i)
    sequence.tokens[sequence.predicted[i]] = sequence.targets[i];
  return sequence.tokens;
}

// Everything that the model is given for these sequences.
std::vector<std::vector<int32_t>> content_of(const std::vector<Sequence>& sequences) {
  const Batch batch = pack(sequences, 1 << 30).at(0);
  return {batch.tokens,  batch.positions, batch.languages, batch.dropout_keys,
          batch.offsets, batch.predicted, batch.targets};
}

class Sampling : public FolderTest {
 protected:
  PreparedData prepare_languages() {
    options_.shard_tokens = 3000;
    options_.max_ratio = 0;
    add_corpus("large", {{"hi", made_up_lines(4000, 1)}});
    add_corpus("short", {{"bho", made_up_lines(600, 2, 2)}});
    add_corpus("hi-mr", {{"hi", made_up_lines(500, 3)}, {"mr", made_up_lines(500, 4)}});
    add_corpus("bho-mr", {{"bho", made_up_lines(60, 5, 30)}, {"mr", made_up_lines(60, 6, 30)}});
    return prepare();
  }

  // Sequences by the language that they start in.
  std::vector<double> count_languages() const {
    Sampler sampler(data_, sampling_, Key(1));
    std::vector<double> seen(3);
    for (int64_t step = 1; step <= 1500; ++step) {
      for (const Sequence& sequence : sampler.draw(step).sequences) ++seen[sequence.languages[0]];
    }
    return seen;
  }
  double tokens(size_t corpus, size_t side = 0) const {
    return static_cast<double>(data_.manifest.corpora[corpus].tokens(side));
  }

  PreparedData data_ = prepare_languages();
  SamplingOptions sampling_{
      .objectives = {{Objective::mlm, 1}}, .batch_tokens = 500, .stream_length = 32};
};

TEST_F(Sampling, LanguagesFollowTheMultinomial) {
  const double bho = tokens(1) + tokens(3, 0);
  const double hi = tokens(0) + tokens(2, 0);
  const double mr = tokens(2, 1) + tokens(3, 1);
  for (const double alpha : {0.0, 0.5, 1.0}) {
    sampling_.language_alpha = alpha;
    EXPECT_TRUE(follows(count_languages(),
                        {std::pow(bho, alpha), std::pow(hi, alpha), std::pow(mr, alpha)}));
  }
  sampling_.language_alpha = 0.5;
  sampling_.language_size = SizeUnit::sentences;
  EXPECT_TRUE(follows(count_languages(), {std::sqrt(660), std::sqrt(4500), std::sqrt(560)}));
}

TEST_F(Sampling, PairsFollowTheMultinomialWhateverTheirLength) {
  sampling_.objectives = {{Objective::tlm, 1}};
  const std::vector<double> seen = count_languages();
  EXPECT_TRUE(follows({seen[0], seen[1]}, {std::sqrt(tokens(3, 0) + tokens(3, 1)),
                                           std::sqrt(tokens(2, 0) + tokens(2, 1))}));
  sampling_.directions = {"mr-hi"};
  EXPECT_EQ(count_languages()[0], 0);
}

TEST_F(Sampling, DirectionsFollowTheMultinomial) {
  sampling_.objectives = {{Objective::mt, 1}};
  const double bho = std::sqrt(tokens(3, 0) + tokens(3, 1));
  const double hi = std::sqrt(tokens(2, 0) + tokens(2, 1));
  EXPECT_TRUE(follows(count_languages(), {bho, hi, bho + hi}));
  sampling_.directions = {"mr-hi"};
  EXPECT_THAT(count_languages(), ElementsAre(0, testing::Gt(0), 0));
}

TEST_F(Sampling, DenoisingShufflesDropsAndMasksAtItsRates) {
  Sentence sentence{std::vector<Token>(5002)};
  std::iota(sentence.tokens.begin() + 1, sentence.tokens.end() - 1, 100);
  Random random(Key(1));
  const Sentence noised = add_noise(sentence, {.drop = 0.2}, 5, random);
  const auto kept = static_cast<double>(noised.pieces().size());
  const auto masked = static_cast<double>(std::ranges::count(noised.tokens, 5));
  EXPECT_TRUE(follows({5000 - kept, masked, kept - masked}, {0.2, 0.08, 0.72}));
  const Sentence shuffled = add_noise(sentence, {.drop = 0, .mask = 0}, 5, random);
  EXPECT_NE(shuffled.tokens, sentence.tokens);
  for (size_t i = 0; i < sentence.tokens.size(); ++i)
    ASSERT_NEAR(shuffled.tokens[i], sentence.tokens[i], 2);
}

TEST_F(Sampling, WeightsMultiplyACorpussChance) {
  data_.manifest.corpora[1].weight = 2;
  sampling_.corpora = {{"large", 1}, {"short", 3}};
  const std::vector<double> seen = count_languages();
  EXPECT_EQ(seen[2], 0);
  EXPECT_TRUE(follows({seen[0], seen[1]}, {6 * std::sqrt(tokens(1)), std::sqrt(tokens(0))}));
}

TEST_F(Sampling, ObjectivesFollowTheirWeightsAndBatchesTheirSize) {
  sampling_.objectives = {{Objective::mlm, 3}, {Objective::tlm, 2}, {Objective::clm, 1}};
  Sampler sampler(data_, sampling_, Key(1));
  std::vector<double> seen(3);
  double total = 0;
  for (int64_t step = 1; step <= 2000; ++step) {
    const Sampler::Draw draw = sampler.draw(step);
    ++seen[static_cast<size_t>(draw.objective)];
    for (const Sequence& sequence : draw.sequences)
      total += static_cast<double>(sequence.tokens.size());
  }
  EXPECT_TRUE(follows(seen, {3, 2, 1}));
  EXPECT_NEAR(total / 2000, 500, 5);

  sampling_.batch_sentences = 13;
  EXPECT_EQ(Sampler(data_, sampling_, Key(1)).draw(1).sequences.size(), 13);
}

TEST_F(Sampling, AnEpochOfUpdatesYieldsEachPairOnceInXlmsLayout) {
  sampling_ = {
      .objectives = {{Objective::tlm, 1}}, .corpora = {{"hi-mr", 1}}, .batch_sentences = 20};
  const Lines hindi = made_up_lines(500, 3);
  const Lines marathi = made_up_lines(500, 4);
  std::multiset<std::string> expected;
  for (size_t i = 0; i < 500; ++i) expected.insert(hindi[i] + " " + marathi[i]);
  Sampler sampler(data_, sampling_, Key(1));
  std::multiset<std::string> seen;
  for (int64_t step = 1; step <= 25; ++step) {
    for (const Sequence& pair : sampler.draw(step).sequences) {
      const std::vector<Token> tokens = unmasked(pair);
      seen.insert(data_.vocabulary.decode(tokens));
      const auto half = std::ranges::count(pair.languages, data_.language_id("hi"));
      EXPECT_THAT((std::array{tokens[0], tokens[half - 1], tokens[half], tokens.back()}),
                  testing::Each(1));
      EXPECT_EQ(pair.positions[half - 1], half - 1);
      EXPECT_EQ(pair.positions[half], 0);
      EXPECT_EQ(pair.languages[half], data_.language_id("mr"));
    }
  }
  EXPECT_TRUE(seen == expected);
}

TEST_F(Sampling, AnEpochOfUpdatesYieldsEachStreamTokenOnce) {
  sampling_.corpora = {{"short", 1}};
  sampling_.batch_sentences = 1;
  Sampler sampler(data_, sampling_, Key(1));
  std::multiset<Token> seen;
  for (int64_t step = 1; step <= sampler.sources().at(0).examples(); ++step) {
    for (const Token token : unmasked(sampler.draw(step).sequences.at(0))) seen.insert(token);
  }
  std::multiset<Token> expected;
  for (const std::string& line : made_up_lines(600, 2, 2)) {
    for (const Token token : data_.vocabulary.encode(line)) expected.insert(token);
    expected.insert(1);
  }
  EXPECT_TRUE(seen == expected);
}

TEST_F(Sampling, RanksShareTheSameUpdatesAndCanSeek) {
  for (const Objective objective :
       {Objective::tlm, Objective::mt, Objective::denoise, Objective::backtranslate})
    sampling_.objectives[objective] = 1;
  for (const int ranks : {2, 3, 40}) {
    Sampler alone(data_, sampling_, Key(1));
    for (int64_t step = 1; step <= 10; ++step) alone.draw(step);
    std::vector<Sampler> parts;
    for (int rank = 0; rank < ranks; ++rank) {
      parts.emplace_back(data_, sampling_, Key(1), RankShare{rank, ranks}).seek(alone.cursors());
      EXPECT_EQ(parts.back().chunks_read(), 0);
    }
    for (int64_t step = 11; step <= 20; ++step) {
      std::vector<Sequence> joined;
      for (Sampler& part : parts)
        std::ranges::move(part.draw(step).sequences, std::back_inserter(joined));
      EXPECT_TRUE(content_of(joined) == content_of(alone.draw(step).sequences));
    }
  }
}

TEST_F(Sampling, ARanksReadingDoesNotGrowWithTheRanks) {
  // Four times what the cache holds.
  fs::create_directories(path("big/train/text"));
  fs::copy_file(path("data") / kVocabularyFile, path("big") / kVocabularyFile);
  std::vector<Sentences> sides(1);
  while (sides[0].size() < 32'768) {
    sides[0].tokens.insert(sides[0].tokens.end(), 31, 300);
    sides[0].tokens.push_back(1);
    sides[0].offsets.push_back(static_cast<int32_t>(sides[0].tokens.size()));
  }
  for (int shard = 0; shard < 32; ++shard) {
    ShardWriter(path(fmt::format("big/train/text/{}.h5", shard)), Lines{"hi"}, data_.vocabulary)
        .append(sides);
  }
  index_own_shards(path("big"));
  const PreparedData big(path("big"));
  const auto chunks_read = [&](RankShare share) {
    Sampler sampler(big, {.objectives = {{Objective::mlm, 1}}, .batch_tokens = 8192L * share.ranks},
                    Key(1), share);
    for (int64_t step = 1; step <= 640; ++step) EXPECT_EQ(sampler.draw(step).sequences.size(), 32);
    EXPECT_EQ(sampler.cursors().size(), 64);
    RecordProperty(fmt::format("chunks_of_{}_ranks", share.ranks), sampler.chunks_read());
    return static_cast<double>(sampler.chunks_read());
  };
  EXPECT_NEAR(chunks_read({17, 512}) / chunks_read({0, 2}), 1, 0.15);
}

TEST_F(Sampling, TheLoaderKeepsOrderAndPassesOnErrors) {
  Sampler direct(data_, sampling_, Key(1));
  {
    Sampler sampler(data_, sampling_, Key(1));
    Loader loader(sampler, 1, 1000);
    for (int64_t step = 1; step <= 20; ++step) {
      const Update update = loader.next();
      EXPECT_EQ(update.micro_batches.at(0).tokens, content_of(direct.draw(step).sequences)[0]);
      EXPECT_EQ(update.cursors, direct.cursors());
    }
  }
  fs::remove_all(path("data/train"));
  Sampler sampler(data_, sampling_, Key(1));
  EXPECT_THAT(refusal_of([&] { Loader(sampler, 1, 1000).next(); }), HasSubstr(".h5: cannot open"));
}

TEST_F(Sampling, PaddedBatchesTakeFewShapesAndKeepTheirSequences) {
  sampling_ = {.objectives = {{Objective::mlm, 1}, {Objective::tlm, 1}}};
  Sampler sampler(data_, sampling_, Key(1));
  std::set<BatchShape> shapes;
  for (int64_t step = 1; step <= 300; ++step) {
    const Batch batch = pack(sampler.draw(step).sequences, 1 << 20).at(0);
    const BatchShape shape = padded_shape(batch);
    const Batch padded = pad(batch, shape);
    shapes.insert(shape);
    EXPECT_LT(shape.rows, 1.13 * static_cast<double>(batch.tokens.size()));
    EXPECT_EQ(std::ssize(padded.offsets), shape.sequences + 1);
    EXPECT_EQ(padded.offsets.back(), batch.offsets.back());
    EXPECT_EQ(padded.predicted_offsets.back(), batch.predicted_offsets.back());
    EXPECT_EQ(shape.predictions - std::ranges::count(padded.targets, kNoTarget),
              std::ssize(batch.targets));
  }
  EXPECT_LE(shapes.size(), 32);  // Half of the graphs that a rank keeps.
}

TEST_F(Sampling, MissingTextIsNamed) {
  const auto refusal = [&] {
    return refusal_of([&] { const Sampler sampler(data_, sampling_, Key(1)); });
  };
  sampling_ = {.objectives = {{Objective::tlm, 1}}, .corpora = {{"large", 1}}};
  EXPECT_THAT(refusal(), HasSubstr("tlm needs parallel training text"));
  sampling_.directions = {"hi-bho"};
  EXPECT_THAT(refusal(), HasSubstr("no training corpus has the direction hi-bho"));
  sampling_.corpora = {{"lage", 1}};
  EXPECT_THAT(refusal(),
              HasSubstr("no training corpus named lage. There are: bho-mr, hi-mr, large"));
}

using Regularising = FolderTest;

TEST_F(Regularising, BpeDropoutKeepsTheTextAndAtZeroThePieces) {
  Lines lines = made_up_lines(300, 1);
  add_corpus("a", {{"hi", lines}});
  const Vocabulary vocabulary = prepare().vocabulary;
  lines.push_back(lines[0] + "😀 x");
  Random random(Key(1));
  std::vector<size_t> lengths;
  for (const double rate : {0.0, 0.1, 0.5}) {
    const BpeDropout dropout(vocabulary, rate);
    size_t& length = lengths.emplace_back();
    for (const std::string& line : lines) {
      const std::vector<Token> pieces = dropout.resegment(vocabulary.encode(line), random);
      ASSERT_EQ(vocabulary.decode(pieces), line);
      ASSERT_TRUE(rate > 0 || pieces == vocabulary.encode(line));
      length += pieces.size();
    }
  }
  EXPECT_TRUE(lengths[0] < lengths[1] && lengths[1] < lengths[2]);
}

TEST_F(Regularising, WordDropoutMasksInputsAndASyntheticSourceIsTagged) {
  add_corpus("a", {{"hi", made_up_lines(300, 1)}, {"mr", made_up_lines(300, 2)}}).synthetic = "mr";
  const PreparedData data = prepare();
  Sampler sampler(data,
                  {.objectives = {{Objective::mt, 1}},
                   .batch_tokens = 20'000,
                   .bpe_dropout = 0.5,
                   .noise = {.word_dropout = 0.2}},
                  Key(1));
  ASSERT_EQ(sampler.sources().size(), 1);
  std::vector<double> kept_and_masked(2);
  for (const Sequence& sequence : sampler.draw(1).sequences) {
    ASSERT_EQ(sequence.source.language, data.language_id("mr"));
    ASSERT_EQ(sequence.source.tokens[0], data.vocabulary.synthetic_tag());
    ASSERT_LE(std::ssize(sequence.source.tokens), sampler.sources()[0].positions());
    ASSERT_EQ(std::ranges::count(sequence.targets, data.vocabulary.mask()), 0);
    for (const auto pieces : {sequence.source.pieces(), std::span(sequence.tokens).subspan(1)}) {
      for (const Token piece : pieces) ++kept_and_masked[piece == data.vocabulary.mask() ? 1 : 0];
    }
  }
  EXPECT_TRUE(follows(kept_and_masked, {0.8, 0.2}));
}

}  // namespace
}  // namespace tarjuma::tests
