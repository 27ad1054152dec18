#pragma once

#include <filesystem>

#include "launch/recipe/recipe.h"
#include "support/files.h"

namespace tarjuma {

// The folder named by --out, held against other jobs for as long as this object lives.
class RunFolder {
 public:
  // Throws InputError if another job has it, or if a run would overwrite files that are not a
  // run's.
  explicit RunFolder(fs::path path);

  // Returns the data folder: the recipe's own, or data/ here, which is prepared if need be.
  fs::path provide_data(const Recipe& recipe, int threads) const;
  void write_recipe(const Recipe& recipe) const;

 private:
  fs::path path_;
  Descriptor lock_;
};

}  // namespace tarjuma
