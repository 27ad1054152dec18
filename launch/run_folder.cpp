#include "launch/run_folder.h"

#include <fcntl.h>

#include "datasets/prepare/prepare.h"
#include "datasets/shards/prepared_data.h"
#include "support/error.h"
#include "trainer/loop/checkpoints.h"
#include "trainer/loop/testing.h"

namespace tarjuma {
namespace {

constexpr std::string_view kRecipeFile = "recipe.toml";
constexpr std::string_view kRecipeHeading = "# Written by tarjuma, with every default filled in.\n";

void refuse_foreign_files(const fs::path& folder) {
  const auto refuse_if = [&](bool is_foreign, std::string_view name) {
    if (!is_foreign || !fs::exists(folder / name)) return;
    throw InputError(
        "{} is not from a tarjuma run, and a run would overwrite it. Choose another --out",
        (folder / name).string());
  };
  // A run writes its recipe before anything else of these.
  const bool is_run = fs::exists(folder / kRecipeFile) &&
                      read_file(folder / kRecipeFile).starts_with(kRecipeHeading);
  refuse_if(!is_run, kRecipeFile);
  for (const std::string_view name :
       std::initializer_list<std::string_view>{"model", "metrics.jsonl", "checkpoints", kScoresFile,
                                               kScoreTableFile, kTranslationsFolder}) {
    refuse_if(!is_run && Checkpoints(folder).empty(), name);
  }
}

fs::path make_lock_path(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw InputError("{}: cannot make this folder: {}", folder.string(), error.message());
  refuse_foreign_files(folder);
  return folder / ".lock";
}

}  // namespace

RunFolder::RunFolder(fs::path path)
    : path_(std::move(path)), lock_(make_lock_path(path_), O_RDWR | O_CREAT) {
  if (!lock_.try_lock()) {
    throw InputError("{}: another job is using this folder. Wait for it, or choose another --out",
                     path_.string());
  }
}

fs::path RunFolder::provide_data(const Recipe& recipe, int threads) const {
  if (!recipe.data.empty()) {
    PreparedData(recipe.data).verify_shards_newer_than_manifest();
    return recipe.data;
  }
  prepare_data(recipe.text, path_ / "data", threads,
               Checkpoints(path_).empty() ? IfStale::replace : IfStale::refuse);
  return path_ / "data";
}

void RunFolder::write_recipe(const Recipe& recipe) const {
  write_file(path_ / kRecipeFile, std::string(kRecipeHeading) + recipe.resolved_toml);
}

}  // namespace tarjuma
