#include "datasets/text/unicode.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>
#include <unicode/utf8.h>

#include <cstdint>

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

bool is_blank(char32_t code_point) {
  return code_point == U'\uFEFF' || u_isUWhiteSpace(static_cast<UChar32>(code_point)) != 0;
}

}  // namespace tarjuma
