#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "datasets/sampling/example_order.h"
#include "datasets/sampling/masking.h"
#include "datasets/sampling/source.h"
#include "support/arithmetic.h"

namespace tarjuma {

// Draws one rank's part of each update of a stage.
//
// An update is made of lanes. Their number, and what each draws, follow from the options and the
// key alone. A rank owns a range of whole lanes, which may be empty, and reads nothing for others.
class Sampler {
 public:
  // Throws InputError if an objective has no text to read.
  Sampler(const PreparedData& data, SamplingOptions options, Key key, RankShare share = {});

  struct Draw {
    Objective objective;
    std::vector<Sequence> sequences;
  };
  // Steps must be drawn in order, from the start or from where `seek` has moved to.
  Draw draw(int64_t step);

  // For each of this rank's lanes: its debt, and how much it has drawn from each source.
  const std::vector<int64_t>& cursors() const { return cursors_; }
  // Where this rank's cursors lie among those of all lanes, and how many those are.
  size_t cursor_offset() const { return first_lane_ * cursors_per_lane(); }
  size_t all_cursors() const { return lanes_ * cursors_per_lane(); }
  void seek(std::span<const int64_t> all);

  // For each source, how many examples these cursors have drawn.
  std::vector<double> count_drawn(std::span<const int64_t> cursors) const;
  // For each source, its chance in an update with this objective.
  const std::vector<double>& chances(Objective objective) const { return chances_.at(objective); }
  const std::vector<Source>& sources() const { return sources_; }
  int64_t lanes() const { return lanes_; }
  int64_t chunks_read() const { return cache_.chunks_read(); }

 private:
  size_t cursors_per_lane() const { return 1 + sources_.size(); }
  void draw_lane(int64_t lane, Key key, Draw& draw);

  SamplingOptions options_;
  Key key_;
  std::vector<Source> sources_;
  std::map<Objective, std::vector<double>> chances_;  // Of each source, for each sequence.
  std::vector<ExampleOrder> orders_;
  Masker masker_;
  std::unique_ptr<const BpeDropout> bpe_dropout_;
  ShardCache cache_;
  int64_t lanes_;
  int64_t first_lane_;
  int64_t end_lane_;
  std::vector<int64_t> cursors_;
};

}  // namespace tarjuma
