#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sentencepiece {
class SentencePieceProcessor;
}

namespace tarjuma {

using Token = int32_t;

struct Pieces {
  std::vector<Token> tokens;
  std::vector<int32_t> factors;  // None, or one for each token: see factor_ids.h.

  Pieces slice(size_t begin, size_t end) const;
  bool operator==(const Pieces&) const = default;
};

constexpr std::string_view kVocabularyFile = "vocabulary.model";

// A SentencePiece model, whether learnt here or brought by the user.
class Vocabulary {
 public:
  explicit Vocabulary(const std::filesystem::path& path);

  // A model with no <mask> control piece gets one more id than it has pieces.
  Token size() const { return size_; }
  Token mask() const { return mask_; }
  Token end_of_sentence() const { return end_of_sentence_; }
  Token unknown() const;
  // Opens a source sentence that a machine wrote, in place of </s>.
  Token synthetic_tag() const;
  // As SentencePiece writes it.
  std::string piece(Token token) const;
  // True for a piece of text that is not a single byte.
  bool is_normal(Token token) const;
  // True for ids that stand for no text.
  bool is_special(Token token) const;
  // False for special pieces, and for those that would put a control character into a line.
  bool is_printable(Token token) const;
  bool starts_word(Token token) const;
  // True for a byte in the middle of a character.
  bool continues_character(Token token) const;
  // Of text, less any space before it.
  size_t bytes_in(Token token) const;
  // True if a line's tokens are those of its words, one after another.
  bool encodes_by_word() const { return encodes_by_word_; }

  std::vector<Token> encode(std::string_view text) const;
  std::string decode(std::span<const Token> tokens) const;

  const std::string& bytes() const { return bytes_; }
  const std::string& hash() const { return hash_; }

 private:
  std::string bytes_;
  std::string hash_;
  std::shared_ptr<sentencepiece::SentencePieceProcessor> processor_;
  Token size_ = 0;
  Token mask_ = 0;
  Token end_of_sentence_ = 0;
  bool encodes_by_word_ = false;
};

class Encoder {
 public:
  explicit Encoder(const Vocabulary& vocabulary) : vocabulary_(&vocabulary) {}
  virtual ~Encoder() = default;

  virtual void append(std::string_view text, std::vector<Token>& tokens);
  const Vocabulary& vocabulary() const { return *vocabulary_; }

 private:
  const Vocabulary* vocabulary_;
};

// Gives the same tokens, and remembers words, since they repeat. One for each thread.
class CachedEncoder : public Encoder {
 public:
  explicit CachedEncoder(const Vocabulary& vocabulary);

  void append(std::string_view text, std::vector<Token>& tokens) override;

 private:
  struct alignas(64) Entry {
    uint64_t word_hash = 0;
    int32_t count = 0;
    std::array<Token, 13> tokens{};
  };

  void append_word(std::string_view word, std::vector<Token>& tokens);

  std::vector<Entry> entries_;
};

}  // namespace tarjuma
