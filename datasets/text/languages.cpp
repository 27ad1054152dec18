#include "datasets/text/languages.h"

#include <unicode/locid.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>
#include <unicode/uscript.h>

#include <algorithm>
#include <map>

#include "datasets/text/unicode.h"

namespace tarjuma {
namespace {

std::map<std::string, std::string> codes_by_label() {
  std::map<std::string, std::string> codes;
  for (const char* const* code = icu::Locale::getISOLanguages(); *code != nullptr; ++code) {
    const icu::Locale locale(*code);
    for (const icu::Locale& spoken : {icu::Locale::getEnglish(), locale}) {
      icu::UnicodeString wide;
      std::string name;
      codes.emplace(to_lower(locale.getDisplayLanguage(spoken, wide).toUTF8String(name)), *code);
    }
    codes.emplace(locale.getISO3Language(), *code);
    codes[*code] = *code;
  }
  codes.erase("");
  return codes;
}

}  // namespace

std::string language_named(std::string_view label) {
  constexpr size_t kLongestLabel = 40;
  constexpr size_t kLongestSubtag = 4;
  static const std::map<std::string, std::string> codes = codes_by_label();
  if (label.size() > kLongestLabel) return "";
  std::string text = to_lower(label);
  const size_t subtag = text.find_first_of("-_");
  if (subtag <= 3 && text.size() - subtag - 1 <= kLongestSubtag) text.resize(subtag);
  const auto found = codes.find(text);
  return found != codes.end() ? found->second : "";
}

bool is_same_language(std::string_view first, std::string_view second) {
  const std::string code = language_named(first);
  return code.empty() ? to_lower(first) == to_lower(second) : code == language_named(second);
}

std::string usual_script(const std::string& language) {
  if (language_named(language).empty()) return "";
  icu::Locale locale(language.c_str());
  UErrorCode status = U_ZERO_ERROR;
  locale.addLikelySubtags(status);
  return locale.getScript();
}

std::string commonest_script(std::string_view text) {
  std::map<UScriptCode, int64_t> counts;
  for (size_t offset = 0; offset < text.size();) {
    const auto character = static_cast<UChar32>(next_code_point(text, offset));
    UErrorCode status = U_ZERO_ERROR;
    if (u_isUAlphabetic(character) != 0) ++counts[uscript_getScript(character, &status)];
  }
  if (counts.empty()) return "";
  return uscript_getShortName(
      std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })->first);
}

}  // namespace tarjuma
