#include "datasets/vocabulary/learning.h"

#include <fmt/format.h>
#include <unicode/uchar.h>
#include <unicode/uscript.h>

#include <algorithm>
#include <cmath>

#include "datasets/text/unicode.h"
#include "datasets/vocabulary/normalisation.h"
#include "support/protobuf.h"

namespace tarjuma {
namespace {

constexpr char32_t kWordStart = U'\u2581';

// The kind of character that a piece may not mix with another: a script, digits, or the rest.
// Marks and joiners stay with what they follow.
int kind_of(char32_t character, int previous) {
  constexpr int kDigit = USCRIPT_INVALID_CODE - 1;
  const auto code_point = static_cast<UChar32>(character);
  UErrorCode status = U_ZERO_ERROR;
  const UScriptCode script = uscript_getScript(code_point, &status);
  if (script == USCRIPT_INHERITED || (U_GET_GC_MASK(code_point) & U_GC_M_MASK) != 0) {
    return previous;
  }
  if (u_isdigit(code_point) != 0) return kDigit;
  if (u_isUAlphabetic(code_point) == 0) return USCRIPT_COMMON;
  if (script == USCRIPT_HIRAGANA || script == USCRIPT_KATAKANA) return USCRIPT_HAN;
  return script == USCRIPT_COMMON ? previous : script;
}

// Counts the stretches of normalised text that pieces may not cross.
void count_units(std::string_view text, int64_t count, WordCounts& units) {
  constexpr size_t kLongestUnit = 192;  // Bytes. It bounds the work on text that has no spaces.
  size_t start = 0;
  int previous = USCRIPT_INVALID_CODE;
  for (size_t offset = 0; offset < text.size();) {
    const size_t here = offset;
    const char32_t character = next_code_point(text, offset);
    const int kind = character == kWordStart ? USCRIPT_INVALID_CODE : kind_of(character, previous);
    const bool changes = kind != previous && previous != USCRIPT_INVALID_CODE;
    if (here > start && (character == kWordStart || changes || here - start >= kLongestUnit)) {
      units[std::string(text.substr(start, here - start))] += count;
      start = here;
    }
    previous = kind;
  }
  if (start < text.size()) units[std::string(text.substr(start))] += count;
}

WordCounts weigh_languages(std::span<const LanguageSample> samples, double alpha) {
  constexpr double kMass = 1e12;  // Large enough that rounding to whole counts changes nothing.
  double total = 0;
  for (const LanguageSample& sample : samples) total += std::pow(sample.corpus_words, alpha);
  WordCounts units;
  for (const LanguageSample& sample : samples) {
    int64_t sampled = 0;
    for (const auto& [word, count] : sample.words) sampled += count;
    if (sampled == 0) continue;
    const double share = std::pow(sample.corpus_words, alpha) / total;
    const auto scale =
        static_cast<int64_t>(std::ceil(kMass * share / static_cast<double>(sampled)));
    for (const auto& [word, count] : sample.words)
      count_units(normalise(word), count * scale, units);
  }
  return units;
}

// The few fields of SentencePiece's schema that a BPE model needs.
using wire::integer;
using wire::message;

enum class PieceType : uint8_t { normal = 1, unknown = 2, control = 3, byte = 6 };

std::string piece(const std::string& text, PieceType type, float score = 0) {
  return message(1,
                 message(1, text) + wire::real(2, score) + integer(3, static_cast<uint64_t>(type)));
}

std::string trainer_spec(size_t size) {
  enum Field : uint8_t { model_type = 3, vocab_size = 4, byte_fallback = 35 };
  enum IdField : uint8_t { unk_id = 40, bos_id = 41, eos_id = 42, pad_id = 43 };
  constexpr uint64_t kBpe = 2;
  return message(2, integer(model_type, kBpe) + integer(vocab_size, size) +
                        integer(byte_fallback, 1) + integer(unk_id, 3) + integer(bos_id, 0) +
                        integer(eos_id, 1) + integer(pad_id, 2));
}

std::string reserved_pieces() {
  std::string pieces;
  for (const char* text : {"<s>", "</s>", "<pad>"}) pieces += piece(text, PieceType::control);
  pieces += piece("<unk>", PieceType::unknown);
  for (int i = 0; i < 10; ++i) {
    pieces += piece(i == 1 ? "<mask>" : fmt::format("<special{}>", i), PieceType::control);
  }
  for (int i = 0; i < 256; ++i) pieces += piece(fmt::format("<0x{:02X}>", i), PieceType::byte);
  return pieces;
}

}  // namespace

std::string learn_vocabulary(std::span<const LanguageSample> samples, int64_t size, double alpha) {
  const std::vector<std::string> pieces =
      learn_bpe(weigh_languages(samples, alpha), static_cast<size_t>(size - kReservedPieces));
  std::string model = reserved_pieces();
  for (size_t rank = 0; rank < pieces.size(); ++rank) {
    model += piece(pieces[rank], PieceType::normal, -static_cast<float>(rank));
  }
  // Joining two serialised messages merges them.
  return model + trainer_spec(kReservedPieces + pieces.size()) + normalisation_model();
}

}  // namespace tarjuma
