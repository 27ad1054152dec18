#include "datasets/prepare/line_filter.h"

#include <array>

#include "datasets/text/cleaning.h"
#include "datasets/text/unicode.h"

namespace tarjuma {

std::string name_of(Verdict verdict) {
  constexpr std::array kNames{"kept",     "cleaned",           "with broken bytes",
                              "empty",    "wholly foreign",    "in a valid or test set",
                              "too long", "of unequal length", "duplicate"};
  return kNames[static_cast<size_t>(verdict)];
}

Verdict LineFilter::apply(const CorpusOptions& corpus, size_t side, std::string& line) const {
  const std::string& language = corpus.languages[side];
  if (!is_text(line)) return Verdict::broken;
  if (is_blank(line)) return Verdict::empty;
  if (!corpus.clean || corpus.languages.size() > 1 || uncleaned_languages.contains(language)) {
    return held_out.contains(language, line) ? Verdict::held_out : Verdict::kept;
  }
  const bool changed = remove_foreign_text(line);
  if (changed && !has_letters(line)) return Verdict::foreign;
  if (held_out.contains_cleaned(language, line)) return Verdict::held_out;
  return changed ? Verdict::cleaned : Verdict::kept;
}

}  // namespace tarjuma
