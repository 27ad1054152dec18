#include "trainer/score/table.h"

#include <fmt/format.h>

#include <algorithm>

#include "trainer/score/scorer.h"

namespace tarjuma {

std::vector<std::string> score_heading(const std::string& label) {
  return {label, "BLEU", "chrF", "chrF++", "TER", "RIBES", "P", "R", "F"};
}

std::vector<std::string> score_row(const std::string& label, const Json& scores, int decimals) {
  std::vector row{label};
  for (const std::string_view name : kMetricNames)
    row.push_back(fmt::format("{:.{}f}", scores.at(name).get<double>(), decimals));
  return row;
}

std::string format_table(const Table& rows) {
  std::vector<size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    text += fmt::format("{:<{}}", row[0], widths[0]);
    for (size_t i = 1; i < row.size(); ++i) text += fmt::format("  {:>{}}", row[i], widths[i]);
    text += '\n';
  }
  return text;
}

}  // namespace tarjuma
