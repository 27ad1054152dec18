#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "trainer/score/table.h"

// Parts of a page that needs no other file and no script.
namespace tarjuma::html {

std::string escape(std::string_view text);
std::string element(std::string_view tag, std::string_view markup);
// Plain text, in whatever direction it runs.
std::string text(std::string_view tag, std::string_view plain);
// The first row is the heading. The cells are plain text.
std::string table(const Table& rows);

using Curve = std::vector<std::array<double, 2>>;
// Empty if there are no points. Long curves are thinned by averaging.
std::string chart(std::string_view title, std::string_view x_label,
                  const std::map<std::string, Curve>& curves);

std::string page(std::string_view title, std::string_view body);

}  // namespace tarjuma::html
