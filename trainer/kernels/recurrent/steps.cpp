#include "trainer/kernels/recurrent/steps.h"

#include <ATen/ops/tensor.h>

#include <algorithm>
#include <numeric>

namespace tarjuma {

Steps::Steps(std::span<const int32_t> offsets, at::Device place, bool backwards) {
  const auto length_of = [&](int32_t sequence) {
    return offsets[sequence + 1] - offsets[sequence];
  };
  std::vector<int32_t> sequences(offsets.size() - 1);
  std::ranges::iota(sequences, 0);
  std::ranges::stable_sort(sequences, std::greater(), length_of);
  std::vector<int32_t> firsts(sequences.size());
  for (int32_t rank = 0; rank < std::ssize(sequences); ++rank) firsts[sequences[rank]] = rank;

  std::vector<int32_t> lasts = firsts;
  std::vector<int32_t> rows(sequences.size());
  std::vector<int32_t> previous;
  std::vector<int32_t> places(offsets.back());
  for (int32_t step = 0; step < length_of(sequences[0]); ++step) {
    starts_.push_back(std::ssize(rows));
    for (const int32_t sequence : sequences) {
      if (length_of(sequence) <= step) break;
      const int32_t row = backwards ? offsets[sequence + 1] - 1 - step : offsets[sequence] + step;
      previous.push_back(lasts[sequence]);
      places[row] = lasts[sequence] = static_cast<int32_t>(rows.size());
      rows.push_back(row);
    }
  }
  starts_.push_back(std::ssize(rows));

  const auto send = [&](const std::vector<int32_t>& values) {
    return at::tensor(values, at::kInt).to(place);
  };
  sequences_ = send(sequences);
  rows_ = send(rows);
  previous_ = send(previous);
  places_ = send(places);
  firsts_ = send(firsts);
  lasts_ = send(lasts);
}

Tensor Steps::track_from_first(const Tensor& first) const {
  Tensor track = new_track(first, first.size(1));
  before(track, 0).copy_(by_length(first));
  return track;
}

Tensor Steps::track_from_rows(const Tensor& rows) const {
  Tensor track = rows.index_select(0, rows_);
  before(track, 0).zero_();
  return track;
}

}  // namespace tarjuma
