#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "datasets/prepare/options.h"
#include "trainer/loop/options.h"

namespace tarjuma {

struct Recipe {
  std::filesystem::path data;  // A prepared folder. If empty, `text` says what to prepare.
  PrepareOptions text;
  TrainingOptions training;

  // With every default filled in and every path absolute.
  std::string resolved_toml;
  std::string resolved_json;
};

// Throws InputError with the file, line and key of the first mistake.
Recipe load_recipe(const std::filesystem::path& file, std::span<const std::string> overrides = {});

}  // namespace tarjuma
