#include "launch/recipe/changes.h"

#include <set>

namespace tarjuma {
namespace {

// Only saved keys are compared, so that a later release may add keys.
void compare(const Json& saved, const Json& current, const std::string& prefix,
             const std::set<std::string>& free_keys, std::vector<std::string>& changes) {
  for (const auto& [key, before] : saved.items()) {
    const Json now = current.value(key, Json());
    if (now == before || free_keys.contains(key)) continue;
    changes.push_back(fmt::format("{}{} was {} and is {}", prefix, key, before.dump(),
                                  now.is_null() ? "absent" : now.dump()));
  }
}

}  // namespace

Json deciding_settings(const Recipe& recipe, const Manifest& data) {
  const Json resolved = Json::parse(recipe.resolved_json);
  Json settings{{"data", data.identity()}};
  for (const char* key : {"seed", "model", "sampling", "stage"}) settings[key] = resolved.at(key);
  return settings;
}

std::vector<std::string> forbidden_changes(const Json& saved, const Json& current, int64_t stage) {
  std::vector<std::string> changes;
  if (saved.at("data") != current.at("data")) changes.emplace_back("the data is different");
  compare(saved, current, "", {"data", "model", "sampling", "stage"}, changes);
  for (const std::string table : {"model", "sampling"}) {
    compare(saved.at(table), current.at(table), table + ".", {}, changes);
  }
  for (int64_t index = 0; index <= stage; ++index) {
    const Json& before = saved.at("stage").at(index);
    const std::string name = "stage." + before.at("name").get<std::string>();
    if (index >= std::ssize(current.at("stage"))) {
      changes.push_back(name + " is gone");
      continue;
    }
    std::set<std::string> free_keys{"save_every", "save_time"};
    if (index == stage) free_keys.insert({"steps", "time", "valid_every", "patience"});
    compare(before, current.at("stage").at(index), name + ".", free_keys, changes);
  }
  return changes;
}

}  // namespace tarjuma
