#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "support/record.h"
#include "trainer/loop/state.h"

namespace tarjuma {

// A checkpoint is a model folder with these two files added.
constexpr std::string_view kStateFile = "state.json";
constexpr std::string_view kOptimiserFile = "optimiser.safetensors";

struct Checkpoint {
  std::filesystem::path folder;
  StageState state;
  Json recipe;  // What the run was started with, to compare when it is resumed.
  bool has_decoder;

  // Throws InputError unless every file is whole.
  static Checkpoint open(const std::filesystem::path& folder);
};

// The checkpoints/ folder of a run. Rank 0 alone writes to it.
class Checkpoints {
 public:
  explicit Checkpoints(const std::filesystem::path& run_folder);

  bool empty() const;
  // The name of the newest, which may be damaged. Empty if there is none.
  std::string newest_name() const;
  // Passes over damaged ones, with a warning. Throws InputError if all are damaged.
  std::optional<Checkpoint> newest() const;
  std::filesystem::path folder_of(const StageState& state, int64_t step) const;

  // `write_tensors` adds the model and the optimiser's file to a folder. Of the stage's older
  // checkpoints, the one before stays, and so do those that either of the two names as the best.
  void save(const StageState& state, const Json& recipe,
            const std::function<void(const std::filesystem::path&)>& write_tensors) const;

 private:
  void prune(const StageState& state) const;

  std::filesystem::path folder_;
};

}  // namespace tarjuma
