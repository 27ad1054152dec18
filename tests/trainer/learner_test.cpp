#include "trainer/loop/learner.h"

#include <ATen/TensorOperators.h>

#include <climits>
#include <cmath>

#include "support/activity.h"
#include "tests/helpers/reference.h"
#include "trainer/kernels/cpu/cpu_backend.h"
#include "trainer/loop/memory.h"
#include "trainer/loop/training.h"

namespace tarjuma::tests {
namespace {

// Asks for more memory than there is, in one backward pass of the embeddings: the last kernel of a
// micro-batch, by when all other gradients have been added.
struct RunsOut : cpu::CpuBackend {
  void embed_backward(std::span<const Lookup> lookups, const Tensor& d_out) const override {
    if (++calls == failing_call || failing_call < 0) d_out.new_empty({int64_t{1} << 50});
    CpuBackend::embed_backward(lookups, d_out);
  }

  int failing_call = 0;  // Negative for all.
  mutable int calls = 0;
};

// Two ranks, of which the other is never heard from.
class OneOfTwo : public Communicator {
  int rank() const override { return 0; }
  int size() const override { return 2; }
  int local_rank() const override { return 0; }
  int local_size() const override { return 1; }
  void start_sum(const Tensor& /*tensor*/) override {}
  void poll() override {}
  void finish_sums() override {}
  void sum(std::span<double> /*values*/) override {}
  std::string broadcast(std::string text) override { return text; }
  std::vector<std::string> gather(const std::string& text) override { return {text, text}; }
  std::vector<char> gather_on_node(std::span<const char> /*values*/) override { return {}; }
  void abort(int /*exit_code*/) override { std::abort(); }
};

class OutOfMemoryAcrossRanks : public FolderTest {
 protected:
  PreparedData prepare_text() {
    add_corpus("a", {{"hi", made_up_lines(500, 1)}});
    return prepare();
  }

  // Two updates, in which each rank has two micro-batches of 256 tokens. Returns the weights.
  Tensor train_with(Communicator& ranks, int failing_call) {
    RunsOut backend;
    backend.failing_call = failing_call;
    const BackendScope scope(backend);
    Device device({.backend = &backend});
    const TrainingOptions options;
    const Job job{options, data_, {}, path(""), ranks, device};
    // Wide enough that a bucket is full before the backward pass ends.
    const Network network({.layers = 2, .vocabulary_size = 500, .languages = {"hi"}}, at::kCPU,
                          at::kFloat, Use::training);
    network.parameters.initialise(Key(1));
    Learner learner(job, network, {.optimiser = {.epsilon = 1e-3}});
    Sampler sampler(data_,
                    {.objectives = {{Objective::mlm, 1}},
                     .batch_sentences = 16L * ranks.size(),
                     .stream_length = 32},
                    Key(1), {ranks.rank(), ranks.size()});
    micro_batch_ = 256;
    Loader loader(sampler, 1, micro_batch_);
    for (int64_t step = 1; step <= 2; ++step) {
      Update update = loader.next();
      learner.learn(update, step, 1e-2, micro_batch_);
    }
    return network.parameters.values();
  }

  PreparedData data_ = prepare_text();
  int64_t micro_batch_ = 0;
};

TEST_F(OutOfMemoryAcrossRanks, OneRankDoesItsShareAgainAndTheUpdateIsUnchanged) {
  Communicator& ranks = test_ranks();
  const bool fails = ranks.rank() == ranks.size() - 1;
  const Tensor expected = train_with(ranks, 0);
  EXPECT_TRUE(reference::is_close(train_with(ranks, fails ? 1 : 0), expected, 1e-6));
  EXPECT_EQ(micro_batch_, fails ? 128 : 256);
}

TEST_F(OutOfMemoryAcrossRanks, AloneItCanAlwaysGoBackButNotForEver) {
  const auto alone = single_process();
  const Tensor expected = train_with(*alone, 0);
  EXPECT_TRUE(reference::is_close(train_with(*alone, 2), expected, 1e-6));
  EXPECT_THAT([&] { train_with(*alone, -1); },
              testing::ThrowsMessage<Error>(HasSubstr("even for one sequence")));
}

TEST_F(OutOfMemoryAcrossRanks, OnceGradientsHaveLeftTheJobStopsAsResumable) {
  OneOfTwo ranks;
  EXPECT_THROW(train_with(ranks, 2), ResumableError);
  EXPECT_EQ(micro_batch_cap(path("")), 128);
}

// Spoils the gradients of some updates.
struct Spoils : cpu::CpuBackend {
  void embed_backward(std::span<const Lookup> lookups, const Tensor& d_out) const override {
    const int64_t step = current_activity().step;
    CpuBackend::embed_backward(lookups, step >= first && step <= last ? d_out * NAN : d_out);
  }

  int first = INT_MAX;
  int last = 0;
};

class BadGradientsAcrossRanks : public OutOfMemoryAcrossRanks {
 protected:
  // Twenty updates, saved after each, of which the last rank spoils some. Returns the last saved.
  StageState train_spoiling(int first, int last) {
    Communicator& ranks = test_ranks();
    Spoils backend;
    if (ranks.rank() == ranks.size() - 1)
      std::tie(backend.first, backend.last) = std::pair(first, last);
    Device device({.backend = &backend, .fast_micro_batch = 1024, .memory_limit = 1'000'000'000});
    const StageOptions stage{.name = "a",
                             .sampling = {.objectives = {{Objective::mlm, 1}},
                                          .batch_sentences = 3,
                                          .stream_length = 16},
                             .steps = 20,
                             .save_every = 1};
    const TrainingOptions options{.log_every = 100,
                                  .model = {.layers = 1, .heads = 1, .width = 8, .feed_forward = 8},
                                  .stages = {stage}};
    const fs::path out = ranks.broadcast(path(fmt::format("{}-{}", first, last)));
    if (ranks.is_first()) fs::create_directory(out);
    try {
      train({options, data_, {}, out, ranks, device}, std::nullopt);
    } catch (const Error& error) {
      failure_ = error.what();
    }
    together(ranks, [] {});
    StageState state = Checkpoint::open(out / "checkpoints/last").state;
    together(ranks, [] {});
    return state;
  }

  std::string failure_;
};

TEST_F(BadGradientsAcrossRanks, AFewAreSkippedByAllAndARunOfThemEndsTheJob) {
  EXPECT_EQ(train_spoiling(5, 13).step, 20);
  EXPECT_EQ(train_spoiling(20, 21).step, 22);
  EXPECT_EQ(failure_, "");
  EXPECT_EQ(train_spoiling(5, 14).step, 4);
  EXPECT_THAT(failure_, HasSubstr("diverged by step 14: 10 updates in a row"));
}

using WholeRuns = DeviceTest;
TARJUMA_ON_EVERY_DEVICE(WholeRuns);

TEST_P(WholeRuns, LearnAsOnTheCpuAndGoOnFromItsCheckpoints) {
  add_corpus("a", {{"hi", sample_lines("train.hi")}, {"mr", sample_lines("train.mr")}});
  add_corpus("v", {{"hi", sample_lines("valid.hi")}, {"mr", sample_lines("valid.mr")}},
             Role::valid);
  const PreparedData data = prepare();
  const auto alone = single_process();
  const auto cpu = open_device({.kind = "cpu"}, *alone);
  const auto train_until = [&](int64_t steps, Device& device, const std::string& out) {
    const StageOptions stage{.name = "a",
                             .sampling = {.objectives = {{Objective::mlm, 1},
                                                         {Objective::tlm, 1},
                                                         {Objective::clm, 1},
                                                         {Objective::mt, 1},
                                                         {Objective::denoise, 1}},
                                          .batch_tokens = 128,
                                          .stream_length = 32},
                             .schedule = {.learning_rate = 5e-3},
                             .steps = steps,
                             .valid_metric = ValidMetric::perplexity};
    const TrainingOptions options{.log_every = 100,
                                  .model = {.layers = 1,
                                            .decoder_layers = 1,
                                            .heads = 2,
                                            .width = 32,
                                            .feed_forward = 64,
                                            .attention_dropout = 0},
                                  .stages = {stage}};
    fs::create_directories(path(out));
    train({options, data, {}, path(out), *alone, device}, Checkpoints(path(out)).newest());
    return Checkpoint::open(path(out) / "checkpoints/last").state.perplexity;
  };
  const double untrained = train_until(1, *cpu, "cpu");
  const double expected = train_until(40, *cpu, "cpu");
  ASSERT_LT(expected, untrained / 1.5);
  train_until(10, test_device(), "mixed");
  train_until(20, *cpu, "mixed");
  EXPECT_NEAR(train_until(40, test_device(), "mixed") / expected, 1,
              std::max(1e-3, precision_of_device()));
}

}  // namespace
}  // namespace tarjuma::tests
