#include "launch/recipe/overrides.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <utility>
#include <vector>

#include "support/error.h"

namespace tarjuma {
namespace {

// Setting one of these removes the other.
constexpr std::array<std::pair<std::string_view, std::string_view>, 10> kAlternatives{{
    {"files", "table"},
    {"files", "columns"},
    {"treebank", "tagger"},
    {"data", "factors"},
    {"steps", "time"},
    {"batch_tokens", "batch_sentences"},
    {"size", "file"},
    {"data", "corpus"},
    {"data", "vocabulary"},
    {"data", "prepare"},
}};

void erase_alternatives(toml::table& table, std::string_view key) {
  for (const auto& [first, second] : kAlternatives) {
    if (key == first) table.erase(second);
    if (key == second) table.erase(first);
  }
}

void lay_items_over(toml::array& base, toml::array& items) {
  for (toml::node& node : items) {
    toml::table& item = *node.as_table();
    const auto same = std::ranges::find_if(base, [&](toml::node& other) {
      const toml::node_view keys(other);
      return item.contains("name") &&
             keys["name"].value_or(std::string()) == item["name"].value_or(std::string()) &&
             keys["role"].value_or(std::string("train")) ==
                 item["role"].value_or(std::string("train"));
    });
    if (same == base.end()) {
      base.push_back(std::move(item));
    } else {
      lay_over(*same->as_table(), item);
    }
  }
}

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
  erase_alternatives(*table, path.back());
  toml::table parsed = parse_value(assignment.substr(equals + 1), origin);
  parsed.get("value")->visit(
      [&](auto& value) { table->insert_or_assign(path.back(), std::move(value)); });
}

void lay_over(toml::table& base, toml::table& recipe) {
  for (const auto& [key, node] : recipe) erase_alternatives(base, key);
  for (const auto& [key, node] : recipe) {
    toml::node* old = base.get(key);
    const bool is_one_value =
        key == "files" || key == "columns" || key == "objectives" || key == "corpora";
    if (old != nullptr && old->is_table() && node.is_table() && !is_one_value) {
      lay_over(*old->as_table(), *node.as_table());
    } else if (old != nullptr && old->is_array_of_tables() && node.is_array_of_tables()) {
      lay_items_over(*old->as_array(), *node.as_array());
    } else {
      node.visit([&, name = key](auto& value) { base.insert_or_assign(name, std::move(value)); });
    }
  }
}

}  // namespace tarjuma
