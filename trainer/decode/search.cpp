#include "trainer/decode/search.h"

#include <ATen/Parallel.h>
#include <ATen/ops/tensor.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/arithmetic.h"
#include "support/error.h"
#include "trainer/kernels/backend.h"
#include "trainer/kernels/cpu/threads.h"

namespace tarjuma {
namespace {

constexpr float kBanned = -1e30F;

int64_t source_length(const Beam* beam) { return std::ssize(beam->request().prompt.source.tokens); }

// What one step of the model offers to the beams, brought to the host.
class Offers {
 public:
  Offers(std::span<Beam* const> beams, const Tensor& logits, const Tensor& bans,
         const SearchOptions& options) {
    // One more than the beam, since one of them may be </s>.
    const Choices choices =
        Backend::current().choose(logits, bans, std::min(options.beam + 1, logits.size(1)));
    pieces_ = choices.pieces.cpu();
    log_probabilities_ = choices.log_probabilities.cpu();
    settled_ = options.temperature > 0 ? draw(beams, logits.add(bans).div_(options.temperature))
                                       : std::vector<int64_t>(logits.size(0), -1);
    auto row = settled_.begin();
    for (const Beam* beam : beams) {
      if (const auto piece = beam->forced_piece()) std::fill_n(row, beam->live().size(), *piece);
      row += std::ssize(beam->live());
    }
    if (std::ranges::max(settled_) < 0) return;
    const Tensor columns = at::tensor(settled_).clamp_min(0).unsqueeze(1).to(logits.device());
    settled_log_probabilities_ = logits.gather(1, columns).squeeze(1).sub(choices.log_sums).cpu();
  }

  std::vector<Beam::Candidate> for_rows(int64_t first, int64_t count) const {
    std::vector<Beam::Candidate> candidates;
    for (int32_t row = 0; row < count; ++row) {
      if (const auto piece = static_cast<Token>(settled_[first + row]); piece >= 0) {
        candidates.push_back(
            {row, piece, settled_log_probabilities_.data_ptr<float>()[first + row]});
        continue;
      }
      const int64_t width = pieces_.size(1);
      const int64_t* pieces = pieces_.data_ptr<int64_t>() + (first + row) * width;
      const float* values = log_probabilities_.data_ptr<float>() + (first + row) * width;
      for (int64_t i = 0; i < width && values[i] > kBanned / 2; ++i) {
        candidates.push_back({row, static_cast<Token>(pieces[i]), values[i]});
      }
    }
    if (candidates.empty()) throw Error("cannot translate: the model's output is not finite");
    return candidates;
  }

 private:
  static std::vector<int64_t> draw(std::span<Beam* const> beams, const Tensor& logits) {
    std::vector<float> chances;
    for (const Beam* beam : beams) {
      Random random(beam->request().key.with(beam->live()[0].pieces.size()));
      chances.push_back(static_cast<float>(random.uniform()));
    }
    const Tensor totals = logits.softmax(1).cumsum(1);
    const Tensor bars = at::tensor(chances).to(logits.device()).mul(totals.select(1, -1));
    const Tensor drawn = totals.lt(bars.unsqueeze(1)).sum(1).cpu();
    return {drawn.data_ptr<int64_t>(), drawn.data_ptr<int64_t>() + drawn.numel()};
  }

  Tensor pieces_;
  Tensor log_probabilities_;
  std::vector<int64_t> settled_;  // By row: the piece that is forced or drawn, or -1.
  Tensor settled_log_probabilities_;
};

// GNMT's sum over source tokens, for some rows. All zeros if coverage is not tracked.
std::vector<float> log_coverage(const Tensor& coverage, int64_t first, const Beam* beam) {
  std::vector<float> sums(beam->live().size());
  for (int64_t row = 0; coverage.defined() && row < std::ssize(sums); ++row) {
    const float* totals = coverage.data_ptr<float>() + (first + row) * coverage.size(1);
    for (const float total : std::span(totals, source_length(beam))) {
      sums[row] += std::log(std::clamp(total, 1e-10F, 1.0F));
    }
  }
  return sums;
}

// For each beam, the rows that its hypotheses continue. A GPU's batch has thousands of beams, and
// waits for this.
std::vector<std::vector<int32_t>> advance(std::span<Beam* const> beams, const Offers& offers,
                                          const Tensor& coverage) {
  constexpr int64_t kBeamsInATask = 128;
  std::vector<int32_t> firsts{0};
  for (const Beam* beam : beams)
    firsts.push_back(firsts.back() + static_cast<int32_t>(beam->live().size()));
  std::vector<std::vector<int32_t>> parents(beams.size());
  at::parallel_for(0, std::ssize(beams), kBeamsInATask, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      parents[i] = beams[i]->advance(offers.for_rows(firsts[i], firsts[i + 1] - firsts[i]),
                                     log_coverage(coverage, firsts[i], beams[i]));
      for (int32_t& row : parents[i]) row += firsts[i];
    }
  });
  return parents;
}

}  // namespace

Alphabet Alphabet::of(const Vocabulary& vocabulary) {
  Alphabet alphabet{.end_of_sentence = vocabulary.end_of_sentence()};
  for (Token piece = 0; piece < vocabulary.size(); ++piece) {
    alphabet.is_allowed.push_back(vocabulary.is_printable(piece));
  }
  return alphabet;
}

Searcher::Searcher(const Decodable& model, const Alphabet& alphabet, at::Device place,
                   int64_t batch_tokens, std::function<void()> on_step)
    : model_(model),
      end_of_sentence_(alphabet.end_of_sentence),
      batch_tokens_(batch_tokens),
      on_step_(std::move(on_step)) {
  std::vector<float> bans;
  for (const bool is_allowed : alphabet.is_allowed) bans.push_back(is_allowed ? 0 : kBanned);
  bans[end_of_sentence_] = 0;
  bans_ = at::tensor(bans).to(place);
  bans[end_of_sentence_] = kBanned;
  first_bans_ = at::tensor(bans).to(place);
}

std::vector<Hypotheses> Searcher::search(std::span<const Request> requests,
                                         SearchOptions options) const {
  if (options.temperature > 0) options.beam = 1;
  std::vector<Beam> beams;
  for (const Request& request : requests) beams.emplace_back(request, options, end_of_sentence_);
  std::vector<Beam*> by_length;
  for (Beam& beam : beams) by_length.push_back(&beam);
  std::ranges::stable_sort(by_length, std::greater(), source_length);

  // A step is too small to share out well, so on the CPU each thread takes whole batches.
  const bool is_on_cpu = &Backend::current() == &Backend::cpu();
  // Greedy rows share no keys, so only half as many fit in the cache.
  const int64_t per_thread = options.beam == 1 ? 2 : 1;
  const auto batches =
      make_batches(by_length, options.beam, is_on_cpu ? per_thread * at::get_num_threads() : 1);
  if (is_on_cpu) {
    cpu::for_each_task(std::ssize(batches),
                       [&](int64_t index) { search_batch(batches[index], options); });
  } else {
    for (const auto batch : batches) search_batch(batch, options);
  }
  std::vector<Hypotheses> results;
  for (Beam& beam : beams) results.push_back(std::move(beam).finish());
  return results;
}

std::vector<std::span<Beam*>> Searcher::make_batches(std::span<Beam*> beams, int64_t rows_each,
                                                     int64_t parts) const {
  // Short sentences count as longer, so that their logits fit too.
  const int64_t most_rows =
      std::max<int64_t>(Backend::current().logits_per_chunk() / 2 / bans_.numel(), 1);
  const int64_t least = std::max<int64_t>(16, batch_tokens_ / most_rows);
  const auto cost_of = [&](const Beam* beam) {
    return rows_each * std::max(source_length(beam), least);
  };
  int64_t total = 0;
  for (const Beam* beam : beams) total += cost_of(beam);
  const int64_t budget = divide_up(total, parts * divide_up(total + 1, batch_tokens_));
  std::vector<std::span<Beam*>> batches;
  while (!beams.empty()) {
    size_t count = 0;
    for (int64_t cost = 0; count < beams.size() && cost < budget; ++count)
      cost += cost_of(beams[count]);
    batches.push_back(beams.first(count));
    beams = beams.subspan(count);
  }
  return batches;
}

void Searcher::search_batch(std::span<Beam* const> batch, const SearchOptions& options) const {
  const c10::NoGradGuard no_gradients;
  std::vector<Beam*> beams(batch.begin(), batch.end());
  std::vector<Prompt> prompts;
  for (const Beam* beam : beams) prompts.push_back(beam->request().prompt);
  const bool tracks_coverage = options.coverage_penalty != 0;
  const std::unique_ptr<Decoding> decoding = model_.start(prompts, tracks_coverage);
  std::vector<int32_t> parents(beams.size());
  std::ranges::iota(parents, 0);
  std::vector<Token> tokens(beams.size(), end_of_sentence_);

  for (const Tensor* bans = &first_bans_; !beams.empty(); bans = &bans_) {
    on_step_();
    const Offers offers(beams, decoding->step(parents, tokens), *bans, options);
    const Tensor coverage = tracks_coverage ? decoding->coverage().cpu() : Tensor();
    const auto kept = advance(beams, offers, coverage);
    parents.clear();
    tokens.clear();
    for (size_t i = 0; i < beams.size(); ++i) {
      parents.append_range(kept[i]);
      for (const Hypothesis& live : beams[i]->live()) tokens.push_back(live.pieces.back());
    }
    std::erase_if(beams, [](const Beam* beam) { return beam->live().empty(); });
  }
}

}  // namespace tarjuma
