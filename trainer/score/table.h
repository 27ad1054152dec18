#pragma once

#include <string>
#include <vector>

#include "support/record.h"

namespace tarjuma {

using Table = std::vector<std::vector<std::string>>;

// The heading of a table of scores: `label`, and then each metric.
std::vector<std::string> score_heading(const std::string& label);
// `scores` has each metric by name.
std::vector<std::string> score_row(const std::string& label, const Json& scores, int decimals = 2);
// In columns: the first to the left, and the others to the right.
std::string format_table(const Table& rows);

}  // namespace tarjuma
