#include "launch/recipe/changes.h"

#include <set>

#include "trainer/model/model_folder.h"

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
  if (const auto& start = recipe.training.start_from; !start.empty()) {
    settings["stage"][0]["start_from"] = "the weights " + check_model(start).weights_checksum;
  }
  return settings;
}

std::vector<std::string> forbidden_changes(const Json& saved, const Json& current, int64_t stage,
                                           bool has_decoder) {
  std::vector<std::string> changes;
  if (saved.at("data") != current.at("data")) changes.emplace_back("the data is different");
  compare(saved, current, "", {"data", "model", "sampling", "stage"}, changes);
  std::set<std::string> unused;
  if (!has_decoder) unused.insert("decoder_layers");
  for (const std::string table : {"model", "sampling"}) {
    compare(saved.at(table), current.at(table), table + ".", unused, changes);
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
    const Json& now = current.at("stage").at(index);
    compare(before, now, name + ".", free_keys, changes);
    if (now.contains("start_from") && !before.contains("start_from"))
      changes.push_back(name + ".start_from is new");
    // Older checkpoints do not know these keys.
    for (const auto& [key, then] : {std::pair<const char*, Json>{"average", 0},
                                    {"loss_over", "tokens"},
                                    {"bpe_dropout", 0},
                                    {"word_dropout", 0},
                                    {"synthetic_lines", 0}}) {
      if (now.value(key, then) != then && !before.contains(key))
        changes.push_back(fmt::format("{}.{} is new", name, key));
    }
  }
  return changes;
}

}  // namespace tarjuma
