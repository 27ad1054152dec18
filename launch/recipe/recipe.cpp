#include "launch/recipe/recipe.h"

#include <sstream>

#include "datasets/text/text_stream.h"
#include "launch/recipe/overrides.h"
#include "launch/recipe/sections.h"
#include "support/error.h"
#include "support/files.h"

namespace tarjuma {
namespace {

toml::table parse_file(const fs::path& file) {
  constexpr size_t kLargestRecipe = 16'000'000;
  TextStream stream(file);
  std::string text;
  for (std::string_view block; !(block = stream.next_block(1)).empty();) {
    if (text.append(block).size() > kLargestRecipe)
      throw InputError("{}: is over 16 MB, too large for a recipe", file.string());
  }
  try {
    return toml::parse(text, file.string());
  } catch (const toml::parse_error& error) {
    throw InputError("{}:{}: is not TOML in UTF-8: {}", file.string(), error.source().begin.line,
                     error.description());
  }
}

toml::table parse_with_bases(const fs::path& file, int depth = 0) {
  constexpr int kMostBases = 16;
  toml::table table = parse_file(file);
  Section root(table, "", file);
  if (!root.has("extends")) return table;
  if (depth == kMostBases)
    root.fail("extends", fmt::format("goes in a circle, or through over {} recipes", kMostBases));
  toml::table base = parse_with_bases(root.read_path("extends"), depth + 1);
  table.erase("extends");
  lay_over(base, table);
  return base;
}

// The folder itself, or the one that `tarjuma prepare` made inside it.
fs::path read_data_folder(Section& recipe) {
  for (const char* key : {"corpus", "vocabulary", "factors", "prepare"})
    recipe.refuse_both(key, "data");
  const fs::path given = recipe.read_path("data");
  for (const fs::path& folder : {given, given / "data"}) {
    if (fs::exists(folder / kManifestFile)) return folder;
  }
  recipe.fail("data",
              fmt::format("names {}, which has no {}. Make it with tarjuma prepare, or with "
                          "tarjuma index for shards of your own",
                          given.string(), kManifestFile));
}

template <typename Formatter>
std::string format_with(const toml::table& table) {
  std::ostringstream text;
  text << Formatter(table, Formatter::default_flags & ~toml::format_flags::indentation) << '\n';
  return text.str();
}

}  // namespace

Recipe load_recipe(const fs::path& file, std::span<const std::string> overrides) {
  toml::table table = parse_with_bases(file);
  for (const std::string& assignment : overrides) apply_override(table, assignment);

  Section root(table, "", file);
  Recipe recipe{.training = read_training_sections(root)};
  root.allow({"extends", "data", "corpus", "vocabulary", "factors", "prepare"});
  root.refuse_unknown_keys();
  if (root.has("data")) {
    recipe.data = read_data_folder(root);
  } else {
    recipe.text = read_text_sections(root, recipe.training.start_from);
  }
  recipe.resolved_toml = format_with<toml::toml_formatter>(table);
  recipe.resolved_json = format_with<toml::json_formatter>(table);
  return recipe;
}

}  // namespace tarjuma
