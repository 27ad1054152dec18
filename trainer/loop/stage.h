#pragma once

#include <optional>

#include "trainer/loop/learner.h"
#include "trainer/loop/metrics.h"
#include "trainer/loop/saver.h"
#include "trainer/loop/training.h"
#include "trainer/loop/validation.h"

namespace tarjuma {

bool is_finished(const StageOptions& options, const StageState& state);
// Says why the stage ended, and which weights it hands on.
void report_end(const StageOptions& options, const StageState& state);

// The update loop of one stage. Every rank has the same state, and so takes the same decisions.
class Stage {
 public:
  // The network must hold the weights of `state`. The rest is read from its checkpoint.
  Stage(const Job& job, const Network& network, StageState state);

  // Goes on until the stage is finished or a stop is requested, and saves either way.
  StageState run() &&;

 private:
  struct Agreement {
    bool stop;
    double tokens;
  };

  Agreement agree(const Update& update);
  void log(Objective objective, double learning_rate, const Loader& loader);
  // Validates and saves, if they are due. True if the loop ends here.
  bool close_update(bool stops);
  // True if the weights are the best so far.
  bool validate();
  void report(const std::vector<ValidationScore>& scores);
  void save(bool waits);
  bool is_due(int64_t every) const { return state_.step % every == 0; }
  void collect_tallies();
  [[noreturn]] void fail_as_diverged(std::string_view sign) const;

  const Job& job_;
  const StageOptions& options_;
  const Network& network_;
  StageState state_;

  Sampler sampler_;
  std::vector<int64_t> cursors_;  // The sampler's, as they were after the latest update.
  Learner learner_;
  Validator validator_;
  std::optional<Metrics> metrics_;  // On rank 0,
  std::optional<Saver> saver_;      // like this.

  double earlier_seconds_;
  double saved_at_seconds_;
  double seconds_agreeing_ = 0;
  Stopwatch clock_;
  Pace pace_;    // Since this start,
  Pace logged_;  // and as it was at the last line.
};

}  // namespace tarjuma
