#include "datasets/vocabulary/vocabulary.h"

#include <sentencepiece_processor.h>

#include <algorithm>

#include "datasets/text/unicode.h"
#include "support/checksum.h"
#include "support/error.h"
#include "support/files.h"

namespace tarjuma {
namespace {

constexpr size_t kCachedWords = size_t{1} << 18;
constexpr std::string_view kWordStart = "\u2581";

// A byte piece is written <0xE0>.
std::string bytes_of_piece(const sentencepiece::SentencePieceProcessor& processor, Token token) {
  const std::string& piece = processor.IdToPiece(token);
  if (!processor.IsByte(token)) return piece;
  return {static_cast<char>(std::stoi(piece.substr(1), nullptr, 16))};
}

bool has_independent_words(const sentencepiece::SentencePieceProcessor& processor) {
  for (int id = 0; id < processor.GetPieceSize(); ++id) {
    if (processor.IdToPiece(id).find(kWordStart, 1) != std::string::npos) return false;
  }
  return !processor.IsUnknown(processor.PieceToId(kWordStart)) &&
         processor.Normalize(" 1  2 ") == "\u25811\u25812";
}

}  // namespace

Pieces Pieces::slice(size_t begin, size_t end) const {
  Pieces part{.tokens = {tokens.data() + begin, tokens.data() + end}};
  if (!factors.empty()) part.factors = {factors.data() + begin, factors.data() + end};
  return part;
}

Vocabulary::Vocabulary(const fs::path& path)
    : bytes_(read_file(path)),
      hash_(checksum(bytes_)),
      processor_(std::make_shared<sentencepiece::SentencePieceProcessor>()) {
  sentencepiece::SetMinLogLevel(3);
  if (!processor_->LoadFromSerializedProto(bytes_).ok()) {
    throw InputError("{}: is damaged, or is not a SentencePiece model", path.string());
  }
  end_of_sentence_ = processor_->eos_id();
  if (end_of_sentence_ < 0) {
    throw InputError("{}: has no </s> piece. Train it without eos_id=-1", path.string());
  }
  size_ = processor_->GetPieceSize();
  mask_ = processor_->PieceToId("<mask>");
  if (!processor_->IsControl(mask_)) mask_ = size_++;
  encodes_by_word_ = has_independent_words(*processor_);
}

Token Vocabulary::unknown() const { return processor_->unk_id(); }

Token Vocabulary::synthetic_tag() const {
  return processor_->bos_id() >= 0 ? processor_->bos_id() : mask_;
}

std::string Vocabulary::piece(Token token) const {
  return token < processor_->GetPieceSize() ? processor_->IdToPiece(token) : "<mask>";
}

bool Vocabulary::is_normal(Token token) const {
  return !is_special(token) && !processor_->IsByte(token);
}

bool Vocabulary::is_special(Token token) const {
  return token == mask_ || processor_->IsControl(token) || processor_->IsUnknown(token);
}

bool Vocabulary::is_printable(Token token) const {
  return !is_special(token) &&
         std::ranges::none_of(bytes_of_piece(*processor_, token),
                              [](unsigned char c) { return c < ' ' || c == 0x7f; });
}

bool Vocabulary::starts_word(Token token) const {
  return processor_->IdToPiece(token).starts_with(kWordStart);
}

bool Vocabulary::continues_character(Token token) const {
  return (bytes_of_piece(*processor_, token)[0] & 0xc0) == 0x80;
}

size_t Vocabulary::bytes_in(Token token) const {
  return bytes_of_piece(*processor_, token).size() - (starts_word(token) ? kWordStart.size() : 0);
}

std::vector<Token> Vocabulary::encode(std::string_view text) const {
  return processor_->EncodeAsIds(text);
}

std::string Vocabulary::decode(std::span<const Token> tokens) const {
  return processor_->DecodeIds({tokens.begin(), tokens.end()});
}

void Encoder::append(std::string_view text, std::vector<Token>& tokens) {
  std::ranges::copy(vocabulary_->encode(text), std::back_inserter(tokens));
}

CachedEncoder::CachedEncoder(const Vocabulary& vocabulary)
    : Encoder(vocabulary), entries_(kCachedWords) {}

void CachedEncoder::append(std::string_view text, std::vector<Token>& tokens) {
  if (vocabulary().encodes_by_word()) {
    for_each_word(text, [&](std::string_view word) { append_word(word, tokens); });
  } else {
    Encoder::append(text, tokens);
  }
}

void CachedEncoder::append_word(std::string_view word, std::vector<Token>& tokens) {
  const uint64_t hash = hash_bytes(word);
  // A word has two places, the more recently used first, so that rare words displace each other.
  Entry& recent = entries_[hash % kCachedWords];
  Entry& older = entries_[(hash % kCachedWords) ^ 1];
  if (recent.word_hash != hash) {
    if (older.word_hash != hash) {
      const std::vector<Token> encoded = vocabulary().encode(word);
      tokens.append_range(encoded);
      if (encoded.size() > older.tokens.size()) return;
      older = {.word_hash = hash, .count = static_cast<int32_t>(encoded.size())};
      std::ranges::copy(encoded, older.tokens.begin());
      return;
    }
    std::swap(recent, older);
  }
  tokens.insert(tokens.end(), recent.tokens.begin(), recent.tokens.begin() + recent.count);
}

}  // namespace tarjuma
