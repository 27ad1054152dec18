#include "trainer/report/translations.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "datasets/text/unicode.h"
#include "trainer/report/html.h"
#include "trainer/score/scorer.h"

namespace tarjuma {
namespace {

std::string by_length(const TranslatedSet& set, const Scored& chrf, const Scored& bleu) {
  constexpr size_t kStep = 10;
  constexpr size_t kLastBand = 5;
  std::map<size_t, std::vector<size_t>> bands;
  for (size_t line = 0; line < set.sources.size(); ++line) {
    const size_t words = std::max<size_t>(split_at_blanks(set.sources[line]).size(), 1);
    bands[std::min((words - 1) / kStep, kLastBand)].push_back(line);
  }
  Table table{{"Words in the source", "Sentences", "chrF", "BLEU"}};
  for (const auto& [band, lines] : bands) {
    table.push_back({band == kLastBand
                         ? fmt::format("over {}", band * kStep)
                         : fmt::format("{} to {}", band * kStep + 1, (band + 1) * kStep),
                     std::to_string(lines.size()), fmt::format("{:.1f}", chrf.score(lines)),
                     fmt::format("{:.1f}", bleu.score(lines))});
  }
  return html::table(table);
}

std::string best_and_worst(const TranslatedSet& set, const Scored& chrf) {
  constexpr size_t kShown = 5;
  std::vector<std::pair<double, size_t>> ranked;
  for (size_t line = 0; line < set.sources.size(); ++line) {
    if (!is_blank(set.sources[line])) ranked.emplace_back(chrf.score({&line, 1}), line);
  }
  std::ranges::sort(ranked);
  const auto show = [&](std::string_view heading, auto lines) {
    Table table{{"Line", "chrF", "Source", "Reference", "Translation"}};
    for (const auto& [score, line] :
         lines | std::views::take(std::min(kShown, (ranked.size() + 1) / 2))) {
      table.push_back({std::to_string(line + 1), fmt::format("{:.1f}", score),
                       excerpt_of(set.sources[line]), excerpt_of(set.references[line]),
                       excerpt_of(set.translations[line])});
    }
    return html::text("h4", heading) + html::table(table);
  };
  return show("Best", ranked | std::views::reverse) + show("Worst", std::views::all(ranked));
}

}  // namespace

std::string describe_translations(const TranslatedSet& set, Tokeniser tokeniser) {
  const Scorer scorer({set.references}, tokeniser);
  const Scored chrf = scorer.compare(Metric::chrf, set.translations);
  return html::text("h3", set.title) +
         by_length(set, chrf, scorer.compare(Metric::bleu, set.translations)) +
         best_and_worst(set, chrf);
}

}  // namespace tarjuma
