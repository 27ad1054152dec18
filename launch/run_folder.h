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
  explicit RunFolder(const fs::path& path);

 private:
  Descriptor lock_;
};

// Makes the folder and returns it. Throws as above for files that are not a run's.
fs::path make_run_folder(const fs::path& path);
// Where locks do not cross hosts, this may take a few seconds.
bool has_running_job(const fs::path& run_folder);
void write_recipe(const fs::path& run_folder, const Recipe& recipe);

}  // namespace tarjuma
