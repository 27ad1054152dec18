#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "trainer/kernels/types.h"

namespace tarjuma {

// The order in which a recurrence meets the rows of packed sequences, none of which is empty.
//
// A track is a matrix in that order: a row for each sequence's first state, and then the rows of
// each step. The longest sequences come first, so each step's rows are neighbours, as are the rows
// that they follow, and nothing is padded.
class Steps {
 public:
  Steps(std::span<const int32_t> offsets, at::Device place, bool backwards = false);

  int64_t count() const { return std::ssize(starts_) - 2; }

  Tensor new_track(const Tensor& like, int64_t width) const {
    return like.new_empty({starts_.back(), width});
  }
  // From a row for each sequence, which gives only the first states.
  Tensor track_from_first(const Tensor& first) const;
  // From packed rows. The first states are zero.
  Tensor track_from_rows(const Tensor& rows) const;

  // Views of a track.
  Tensor at(const Tensor& track, int64_t step) const {
    return track.narrow(0, starts_[step + 1], rows_at(step));
  }
  Tensor before(const Tensor& track, int64_t step) const {
    return track.narrow(0, starts_[step], rows_at(step));
  }
  Tensor at_all(const Tensor& track) const { return track.slice(0, starts_[1]); }

  // Copies.
  Tensor before_all(const Tensor& track) const { return track.index_select(0, previous_); }
  Tensor rows_of(const Tensor& track) const { return track.index_select(0, places_); }
  Tensor first_of(const Tensor& track) const { return track.index_select(0, firsts_); }
  Tensor last_of(const Tensor& track) const { return track.index_select(0, lasts_); }
  Tensor by_length(const Tensor& by_sequence) const {
    return by_sequence.index_select(0, sequences_);
  }

  void add_to_last(const Tensor& track, const Tensor& values) const {
    track.index_add_(0, lasts_, values);
  }

 private:
  int64_t rows_at(int64_t step) const { return starts_[step + 2] - starts_[step + 1]; }

  std::vector<int64_t> starts_{0};  // Of the first states, of each step, and then the end.
  Tensor sequences_;                // Longest first.
  Tensor rows_, previous_;          // By place: its packed row, and the place before it.
  Tensor places_;                   // By packed row.
  Tensor firsts_, lasts_;           // By sequence.
};

}  // namespace tarjuma
