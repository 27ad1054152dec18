#include "datasets/text/unicode.h"

#include <unicode/brkiter.h>
#include <unicode/bytestream.h>
#include <unicode/locid.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>
#include <unicode/utext.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <cstdint>
#include <memory>

#include "support/error.h"

namespace tarjuma {
namespace {

// Negative for broken bytes.
UChar32 decode(std::string_view text, size_t& offset) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  UChar32 code_point = 0;
  U8_NEXT(bytes, offset, text.size(), code_point);  // NOLINT(bugprone-inc-dec-in-conditions)
  return code_point;
}

}  // namespace

bool is_text(std::string_view bytes) {
  for (size_t offset = 0; offset < bytes.size();) {
    if (decode(bytes, offset) <= 0) return false;
  }
  return true;
}

char32_t next_code_point(std::string_view text, size_t& offset) {
  const UChar32 code_point = decode(text, offset);
  return code_point < 0 ? U'\uFFFD' : static_cast<char32_t>(code_point);
}

std::string to_utf8(char32_t code_point) {
  std::string text;
  return icu::UnicodeString(static_cast<UChar32>(code_point)).toUTF8String(text);
}

std::string excerpt_of(std::string_view text) {
  constexpr int kMostCharacters = 200;
  std::string excerpt;
  size_t offset = 0;
  for (int count = 0; count < kMostCharacters && offset < text.size(); ++count) {
    excerpt += to_utf8(std::max(next_code_point(text, offset), U' '));
  }
  return offset < text.size() ? excerpt + "..." : excerpt;
}

std::string to_nfc(std::string_view text) {
  std::string normalised;
  icu::StringByteSink<std::string> sink(&normalised, static_cast<int32_t>(text.size()));
  UErrorCode status = U_ZERO_ERROR;
  if (const icu::Normalizer2* nfc = icu::Normalizer2::getNFCInstance(status)) {
    nfc->normalizeUTF8(0, text, sink, nullptr, status);
  }
  if (U_FAILURE(status) != 0) throw Error("cannot normalise text: {}", u_errorName(status));
  return normalised;
}

std::string to_lower(std::string_view text) {
  std::string lowered;
  return icu::UnicodeString::fromUTF8(text).toLower(icu::Locale::getRoot()).toUTF8String(lowered);
}

std::vector<std::string_view> split_sentences(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  // The English list of abbreviations keeps "Mr. Rao" together, and does no harm elsewhere.
  thread_local const std::unique_ptr<icu::BreakIterator> breaks(
      icu::BreakIterator::createSentenceInstance("en@ss=standard", status));
  const icu::LocalUTextPointer view(
      utext_openUTF8(nullptr, text.data(), static_cast<int64_t>(text.size()), &status));
  if (breaks) breaks->setText(view.getAlias(), status);
  if (U_FAILURE(status) != 0) throw Error("cannot split sentences: {}", u_errorName(status));
  std::vector<std::string_view> sentences;
  for (int32_t start = breaks->first(), end = breaks->next(); end != icu::BreakIterator::DONE;
       start = end, end = breaks->next()) {
    sentences.push_back(text.substr(start, end - start));
  }
  return sentences;
}

bool is_blank(std::string_view text) {
  for (size_t offset = 0; offset < text.size();) {
    if (!is_blank(next_code_point(text, offset))) return false;
  }
  return true;
}

std::vector<std::string_view> split_at_blanks(std::string_view text, bool (*is_gap)(char32_t)) {
  std::vector<std::string_view> words;
  size_t start = 0;
  for (size_t offset = 0; offset < text.size();) {
    const size_t end = offset;
    if (!is_gap(next_code_point(text, offset))) continue;
    if (end > start) words.push_back(text.substr(start, end - start));
    start = offset;
  }
  if (start < text.size()) words.push_back(text.substr(start));
  return words;
}

bool is_blank(char32_t code_point) {
  return code_point == U'\uFEFF' || u_isUWhiteSpace(static_cast<UChar32>(code_point)) != 0;
}

}  // namespace tarjuma
