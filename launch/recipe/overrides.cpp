#include "launch/recipe/overrides.h"

#include <fmt/ranges.h>

#include <array>
#include <sstream>
#include <utility>
#include <vector>

#include "support/error.h"

namespace tarjuma {
namespace {

// Setting one of these removes the other.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kAlternatives{{
    {"steps", "time"},
    {"batch_tokens", "batch_sentences"},
    {"size", "file"},
    {"data", "corpus"},
    {"data", "vocabulary"},
    {"data", "prepare"},
}};

toml::table& find_item(toml::array& items, const std::string& label, const std::string& origin) {
  std::vector<std::string> labels;
  for (toml::node& item : items) {
    const std::string number = std::to_string(labels.size() + 1);
    labels.push_back((*item.as_table())["name"].value_or(number));
    if (label == labels.back() || label == number) return *item.as_table();
  }
  throw InputError("{}: the recipe has no \"{}\" there. It has: {}", origin, label,
                   fmt::join(labels, ", "));
}

// A table whose only key is "value". Parsing gives it `origin` as its source, for messages.
toml::table parse_value(const std::string& text, const std::string& origin) {
  try {
    toml::table parsed = toml::parse("value = " + text, origin);
    if (parsed.size() == 1) return parsed;
  } catch (const toml::parse_error&) {  // NOLINT(bugprone-empty-catch): then it is a plain string.
  }
  toml::table parsed = toml::parse("value = ''", origin);
  *parsed["value"].as_string() = text;
  return parsed;
}

}  // namespace

void apply_override(toml::table& recipe, const std::string& assignment) {
  const std::string origin = "--set " + assignment;
  const size_t equals = assignment.find('=');
  std::vector<std::string> path;
  std::istringstream key(assignment.substr(0, equals));
  for (std::string part; std::getline(key, part, '.');) path.push_back(part);
  if (equals == std::string::npos || path.empty()) {
    throw InputError("{}: must have the form KEY=VALUE", origin);
  }

  toml::table* table = &recipe;
  for (size_t i = 0; i + 1 < path.size(); ++i) {
    toml::node& node = table->insert(path[i], toml::table()).first->second;
    if (node.is_array_of_tables() && i + 2 < path.size()) {
      table = &find_item(*node.as_array(), path[++i], origin);
    } else if (node.is_table()) {
      table = node.as_table();
    } else {
      throw InputError("{}: names no key. Keys look like model.width or stage.NAME.steps", origin);
    }
  }
  for (const auto& [first, second] : kAlternatives) {
    if (path.back() == first) table->erase(second);
    if (path.back() == second) table->erase(first);
  }
  toml::table parsed = parse_value(assignment.substr(equals + 1), origin);
  parsed.get("value")->visit(
      [&](auto& value) { table->insert_or_assign(path.back(), std::move(value)); });
}

}  // namespace tarjuma
