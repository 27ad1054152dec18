#include "trainer/score/ter.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace tarjuma {
namespace {

constexpr int kBand = 25;
constexpr int kLongestShift = 10;
constexpr int kFarthestShift = 50;
constexpr int kMostTrials = 1000;
constexpr int kOutOfReach = 1 << 29;

int length_of(const Symbols& words) { return static_cast<int>(words.size()); }

struct Alignment {
  std::vector<bool> wrong_in_hypothesis;
  std::vector<bool> wrong_in_reference;
  std::vector<int> consumed;  // Hypothesis words used up, with each number of reference words.
};

// Levenshtein's table, in a band round the diagonal. A row is a number of hypothesis words.
class EditTable {
 public:
  EditTable(const Symbols& hypothesis, const Symbols& reference) : reference_(reference) {
    const int rows = length_of(hypothesis);
    const int columns = length_of(reference) + 1;
    const double slope = static_cast<double>(columns - 1) / rows;
    const int band = slope / 2 > kBand ? static_cast<int>(std::ceil(slope / 2 + kBand)) : kBand;
    rows_.push_back({0, std::vector<int>(columns)});
    for (int column = 0; column < columns; ++column) rows_[0].costs[column] = column;
    for (int row = 1; row <= rows; ++row) {
      const auto middle = static_cast<int>(row * slope);
      const int first = std::max(0, middle - band);
      const int end = row == rows ? columns : std::min(columns, middle + band);
      rows_.push_back({first, std::vector<int>(end - first)});
    }
    trial_ = rows_;
  }

  int fill(const Symbols& hypothesis) { return fill_from(0, hypothesis, rows_); }
  // Of a hypothesis whose first `same` words are those of the one that was filled in.
  int try_out(const Symbols& hypothesis, int same) { return fill_from(same, hypothesis, trial_); }

  Alignment align(const Symbols& hypothesis) const {
    Alignment path{std::vector(hypothesis.size(), true), std::vector(reference_.size(), true),
                   std::vector<int>(reference_.size() + 1)};
    for (int row = length_of(hypothesis), column = length_of(reference_); column > 0;) {
      path.consumed[column] = row;
      const int cost = rows_[row].at(column);
      const int differs = row > 0 && hypothesis[row - 1] == reference_[column - 1] ? 0 : 1;
      if (row > 0 && rows_[row - 1].at(column - 1) + differs == cost) {
        path.wrong_in_hypothesis[--row] = differs == 1;
        path.wrong_in_reference[--column] = differs == 1;
      } else if (row > 0 && rows_[row - 1].at(column) + 1 == cost) {
        --row;
      } else {
        --column;
      }
    }
    return path;
  }

 private:
  struct Row {
    int first;
    std::vector<int> costs;

    int at(int column) const {
      const auto index = static_cast<size_t>(column - first);
      return index < costs.size() ? costs[index] : kOutOfReach;
    }
  };

  int fill_from(int start, const Symbols& hypothesis, std::vector<Row>& rows) const {
    const Row* above = &rows_[start];
    for (int word = start; word < length_of(hypothesis); ++word) {
      Row& row = rows[word + 1];
      int left = kOutOfReach;
      int column = row.first;
      for (int& cost : row.costs) {
        const int differs = column > 0 && hypothesis[word] == reference_[column - 1] ? 0 : 1;
        left = cost = std::min({above->at(column - 1) + differs, above->at(column) + 1, left + 1});
        ++column;
      }
      above = &row;
    }
    return above->costs.back();
  }

  const Symbols& reference_;
  std::vector<Row> rows_;
  std::vector<Row> trial_;
};

struct Shift {
  int gain = 0;
  int length = 0;
  int from = 0;
  int to = 0;

  auto rank() const { return std::tuple(gain, length, -from, -to); }

  Symbols applied_to(Symbols words) const {
    const auto at = [&](int index) { return words.begin() + std::min(index, length_of(words)); };
    if (to < from) {
      std::rotate(at(to), at(from), at(from + length));
    } else {
      std::rotate(at(from), at(from + length), at(to > from + length ? to : to + length));
    }
    return words;
  }
};

class ShiftSearch {
 public:
  ShiftSearch(Symbols hypothesis, const Symbols& reference)
      : words_(std::move(hypothesis)), reference_(reference), table_(words_, reference) {}

  int count_edits() {
    for (int shifts = 0;; ++shifts) {
      distance_ = table_.fill(words_);
      path_ = table_.align(words_);
      best_ = {};
      for (int from = 0; from < length_of(words_) && trials_ < kMostTrials; ++from) {
        const int end = std::min(from + kFarthestShift + 1, length_of(reference_));
        for (int like = std::max(from - kFarthestShift, 0); like < end; ++like) {
          try_spans(from, like);
        }
      }
      if (trials_ >= kMostTrials || best_.gain <= 0) return shifts + distance_;
      words_ = best_.applied_to(words_);
    }
  }

 private:
  // Those that start at `from`, and that the reference has at `like`.
  void try_spans(int from, int like) {
    const int longest =
        std::min({kLongestShift, length_of(words_) - from, length_of(reference_) - like});
    bool mends_hypothesis = false;
    bool mends_reference = false;
    for (int i = 0; i < longest && words_[from + i] == reference_[like + i]; ++i) {
      mends_hypothesis = mends_hypothesis || path_.wrong_in_hypothesis[from + i];
      mends_reference = mends_reference || path_.wrong_in_reference[like + i];
      const int aligned = path_.consumed[like + 1] - 1;
      if (!mends_hypothesis || !mends_reference || (aligned >= from && aligned <= from + i))
        continue;
      for (int place = like; place <= like + i + 1; ++place) {
        if (place > like && path_.consumed[place] == path_.consumed[place - 1]) continue;
        Shift shift{.length = i + 1, .from = from, .to = path_.consumed[place]};
        shift.gain = distance_ - table_.try_out(shift.applied_to(words_), std::min(from, shift.to));
        if (shift.rank() > best_.rank()) best_ = shift;
        ++trials_;
      }
    }
  }

  Symbols words_;
  const Symbols& reference_;
  EditTable table_;
  Alignment path_;
  Shift best_;
  int distance_ = 0;
  int trials_ = 0;
};

int count_edits(const Symbols& hypothesis, const Symbols& reference) {
  if (hypothesis.empty() || reference.empty()) return length_of(hypothesis) + length_of(reference);
  return ShiftSearch(hypothesis, reference).count_edits();
}

}  // namespace

Statistics ter_statistics(const Segment& words) {
  int fewest = kOutOfReach;
  double length = 0;
  for (const Symbols& reference : words.references) {
    fewest = std::min(fewest, count_edits(words.hypothesis, reference));
    length += length_of(reference);
  }
  return {static_cast<double>(fewest), length / static_cast<double>(words.references.size())};
}

double ter(std::span<const double> sums) {
  return 100 * (sums[1] > 0 ? sums[0] / sums[1] : std::min(sums[0], 1.0));
}

}  // namespace tarjuma
