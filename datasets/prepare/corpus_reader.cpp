#include "datasets/prepare/corpus_reader.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "datasets/prepare/held_out.h"
#include "datasets/tables/table.h"
#include "datasets/text/text_lines.h"
#include "datasets/text/unicode.h"
#include "support/error.h"
#include "support/stop.h"

namespace tarjuma {
namespace {

class HoldOutReader final : public SegmentReader {
 public:
  HoldOutReader(const CorpusOptions& corpus, size_t side)
      : pairs_(corpus.hold_out->pairs()), name_(corpus.parts[0][side]), side_(side) {}

  bool append_line(std::string& text) override {
    if (read_ == pairs_.size()) return false;
    text += pairs_[read_++].sides[side_];
    return true;
  }
  const std::string& name() const override { return name_; }
  int64_t line_number() const override { return read_ > 0 ? pairs_[read_ - 1].line : 0; }

 private:
  const std::vector<HoldOut::Pair>& pairs_;
  std::string name_;
  size_t side_;
  size_t read_ = 0;
};

// What training would drop is no use for judging it.
bool is_sound(const std::vector<std::string>& sides) {
  constexpr size_t kMostBytes = 2000;
  const auto [shorter, longer] =
      std::ranges::minmax(sides | std::views::transform(std::ranges::size));
  return longer <= std::min(kMostBytes, 8 * shorter + 20) &&
         std::ranges::all_of(
             sides, [](const std::string& side) { return is_text(side) && !is_blank(side); });
}

}  // namespace

std::unique_ptr<SegmentReader> open_side(const CorpusOptions& corpus, size_t part, size_t side) {
  if (corpus.hold_out) return std::make_unique<HoldOutReader>(corpus, side);
  if (corpus.columns.empty()) return std::make_unique<LineReader>(corpus.parts[part][side]);
  return open_column(corpus.parts[part][side], corpus.columns, side);
}

const std::vector<HoldOut::Pair>& HoldOut::pairs() const {
  const std::scoped_lock lock(mutex_);
  if (!pairs_.empty()) return pairs_;
  const int64_t needed = 2 * (first + count);
  std::map<uint64_t, Pair> lowest;
  for (size_t part = 0; part < from_.parts.size(); ++part) {
    std::vector<std::unique_ptr<SegmentReader>> readers;
    while (readers.size() < from_.languages.size())
      readers.push_back(open_side(from_, part, readers.size()));
    std::vector<std::string> sides(readers.size());
    const auto read = [&](size_t side) {
      sides[side].clear();
      const bool has_line = readers[side]->append_line(sides[side]);
      trim_line(sides[side]);
      return has_line;
    };
    while (read(0) && (sides.size() == 1 || read(1))) {
      stop_if_requested();
      if (!is_sound(sides)) continue;
      lowest.try_emplace(key_of_line(from_.languages[0], sides[0]), readers[0]->line_number(),
                         sides);
      if (std::ssize(lowest) > needed) lowest.erase(std::prev(lowest.end()));
    }
  }
  if (std::ssize(lowest) < needed) {
    throw InputError(
        "{}: has {} different lines that are sound UTF-8, and hold_out may take only half of them",
        from_.parts[0][0].string(), lowest.size());
  }
  std::ranges::move(lowest | std::views::values | std::views::drop(first) | std::views::take(count),
                    std::back_inserter(pairs_));
  return pairs_;
}

}  // namespace tarjuma
