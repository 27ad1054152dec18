#include "datasets/vocabulary/bpe.h"

#include <algorithm>
#include <map>
#include <queue>
#include <utility>

#include "datasets/text/unicode.h"
#include "support/stop.h"

namespace tarjuma {
namespace {

constexpr double kCharacterCoverage = 0.99995;
constexpr int kLongestPiece = 16;  // In characters, as in SentencePiece.

using Symbol = int32_t;
constexpr Symbol kUncovered = -1;

std::vector<char32_t> common_characters(const WordCounts& words, size_t most) {
  std::map<char32_t, int64_t> counts;
  double total = 0;
  for (const auto& [word, count] : words) {
    for (size_t offset = 0; offset < word.size();) counts[next_code_point(word, offset)] += count;
  }
  std::vector<char32_t> characters;
  for (const auto& [character, count] : counts) {
    characters.push_back(character);
    total += static_cast<double>(count);
  }
  std::ranges::stable_sort(characters, std::greater(), [&](char32_t c) { return counts[c]; });
  size_t kept = 0;
  for (double covered = 0; kept < most && covered < kCharacterCoverage * total; ++kept) {
    covered += static_cast<double>(counts[characters[kept]]);
  }
  characters.resize(kept);
  return characters;
}

class Learner {
 public:
  Learner(const WordCounts& words, const std::vector<char32_t>& characters) {
    std::unordered_map<char32_t, Symbol> alphabet;
    for (const char32_t character : characters) alphabet[character] = intern(to_utf8(character), 1);
    for (const auto& [text, count] : words) {
      Word word{.count = count};
      for (size_t offset = 0; offset < text.size();) {
        const auto found = alphabet.find(next_code_point(text, offset));
        word.symbols.push_back(found == alphabet.end() ? kUncovered : found->second);
      }
      words_.push_back(std::move(word));
      count_pairs(words_.size() - 1, 1, kUncovered);
    }
  }

  // All pieces, characters first.
  std::vector<std::string> learn(size_t size) && {
    while (pieces_.size() < size) {
      stop_if_requested();
      for (const Pair pair : std::exchange(risen_, {})) {
        pairs_[pair].has_risen = false;
        queue_.emplace(pairs_[pair].count, ~pair);
      }
      if (queue_.empty()) break;
      const auto [queued_count, inverted] = queue_.top();
      queue_.pop();
      const int64_t count = pairs_[~inverted].count;
      if (count == queued_count && count > 0) {
        merge(~inverted);
      } else if (count > 0 && count < queued_count) {
        queue_.emplace(count, inverted);
      }
    }
    return std::move(pieces_);
  }

 private:
  using Pair = uint64_t;
  struct Word {
    std::vector<Symbol> symbols;
    int64_t count = 0;
  };
  struct Occurrences {
    int64_t count = 0;
    std::vector<uint32_t> words;  // Those that have held the pair.
    bool has_risen = false;
  };

  Symbol intern(const std::string& piece, int length) {
    const auto [entry, is_new] = symbols_.try_emplace(piece, static_cast<Symbol>(pieces_.size()));
    if (is_new) {
      pieces_.push_back(piece);
      lengths_.push_back(length);
    }
    return entry->second;
  }

  // Adds (sign 1) or withdraws (-1) a word's pairs. Only those with `fresh` in them are new to it.
  void count_pairs(size_t index, int sign, Symbol fresh) {
    const Word& word = words_[index];
    for (size_t i = 1; i < word.symbols.size(); ++i) {
      const Symbol left = word.symbols[i - 1];
      const Symbol right = word.symbols[i];
      if (left == kUncovered || right == kUncovered) continue;
      if (lengths_[left] + lengths_[right] > kLongestPiece) continue;
      const Pair pair = static_cast<Pair>(left) << 32 | static_cast<Pair>(right);
      Occurrences& occurrences = pairs_[pair];
      occurrences.count += sign * word.count;
      if (sign > 0 && (fresh == kUncovered || left == fresh || right == fresh)) {
        occurrences.words.push_back(static_cast<uint32_t>(index));
        if (!std::exchange(occurrences.has_risen, true)) risen_.push_back(pair);
      }
    }
  }

  void merge(Pair pair) {
    const auto left = static_cast<Symbol>(pair >> 32);
    const auto right = static_cast<Symbol>(pair & 0xffffffff);
    const Symbol merged = intern(pieces_[left] + pieces_[right], lengths_[left] + lengths_[right]);
    std::vector<uint32_t> holders = std::exchange(pairs_[pair].words, {});
    holders.erase(std::ranges::unique(holders).begin(), holders.end());
    for (const uint32_t index : holders) {
      count_pairs(index, -1, merged);
      std::vector<Symbol>& symbols = words_[index].symbols;
      size_t kept = 0;
      for (size_t i = 0; i < symbols.size(); ++i) {
        const bool is_pair =
            symbols[i] == left && i + 1 < symbols.size() && symbols[i + 1] == right;
        symbols[kept++] = is_pair ? merged : symbols[i];
        if (is_pair) ++i;
      }
      symbols.resize(kept);
      count_pairs(index, 1, merged);
    }
  }

  std::vector<std::string> pieces_;
  std::vector<int> lengths_;
  std::unordered_map<std::string, Symbol> symbols_;
  std::vector<Word> words_;
  std::unordered_map<Pair, Occurrences> pairs_;
  std::vector<Pair> risen_;
  // Highest count first, then the pair of older symbols. A fallen count is corrected when it is
  // met.
  std::priority_queue<std::pair<int64_t, Pair>> queue_;
};

}  // namespace

std::vector<std::string> learn_bpe(const WordCounts& words, size_t size) {
  const std::vector<char32_t> characters = common_characters(words, size);
  std::vector<std::string> pieces = Learner(words, characters).learn(size);
  std::ranges::rotate(pieces, pieces.begin() + std::ssize(characters));
  return pieces;
}

}  // namespace tarjuma
