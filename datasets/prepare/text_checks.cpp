#include "datasets/prepare/text_checks.h"

#include <algorithm>

#include "datasets/prepare/drift.h"
#include "datasets/text/unicode.h"
#include "support/error.h"

namespace tarjuma {

bool EncodingCheck::accepts(std::string_view line) {
  ++lines_;
  if (is_text(line)) return true;
  if (broken_++ == 0) first_broken_ = reader_.line_number();
  // There is no need to read all of a large file to see that it is wrong.
  if (broken_ >= 10'000 && broken_ > lines_ / 2) finish();
  return false;
}

void EncodingCheck::finish() const {
  const int64_t few = std::max(lines_ / 100, std::min<int64_t>(10, lines_ / 4));
  if (broken_ <= few) return;
  throw InputError(
      "{}:{}: is not UTF-8, like {} of the {} lines read. The file has another "
      "encoding: save it as UTF-8, or convert it with iconv",
      reader_.name(), first_broken_, broken_, lines_);
}

void fail_as_unequal(const AlignedFiles& files, int64_t first, int64_t second) {
  std::vector<PairLengths> lengths(std::min({first, second, kMostPairsCompared}));
  for (size_t side = 0; side < 2; ++side) {
    LineReader reader(files[side]);
    std::string line;
    for (PairLengths& pair : lengths) {
      line.clear();
      reader.append_line(line);
      pair.at(side) = static_cast<int32_t>(line.size());
    }
  }
  const std::vector<Drift> drifts = find_drifts(lengths);
  throw InputError(
      "{} has {} lines and {} has {}. Parallel files need one line for each pair{}",
      files[0].string(), first, files[1].string(), second,
      drifts.empty() ? "" : fmt::format(". They seem to part near line {}", drifts[0].begin + 1));
}

}  // namespace tarjuma
