#include "trainer/loop/checkpoints.h"

#include <spdlog/spdlog.h>

#include <charconv>
#include <map>
#include <ranges>
#include <set>

#include "support/checksum.h"
#include "support/error.h"
#include "support/files.h"
#include "trainer/model/model_folder.h"

namespace tarjuma {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Tally, loss, correct, predictions, gradient_norm,
                                                updates, skipped)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(StageState, stage, name, step, seconds,
                                                micro_batch_tokens, cursors, awaits_validation,
                                                perplexity, score, best_perplexity, best_score,
                                                best_step, validations_since_best, tallies,
                                                metrics_bytes)

namespace {

constexpr RecordFormat kCheckpointFormat{"tarjuma checkpoint", 2};

// Folders named STAGENUMBER-NAME-STEP, by stage and step.
std::map<std::pair<int64_t, int64_t>, fs::path> list(const fs::path& folder) {
  std::map<std::pair<int64_t, int64_t>, fs::path> found;
  if (!fs::exists(folder)) return found;
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    const char* end = name.data() + name.size();
    int64_t number = 0;
    int64_t step = 0;
    std::from_chars(name.data(), end, number);
    const auto parsed = std::from_chars(name.data() + (name.rfind('-') + 1), end, step);
    if (number > 0 && step > 0 && parsed.ptr == end) found[{number - 1, step}] = entry.path();
  }
  return found;
}

}  // namespace

Checkpoint Checkpoint::open(const fs::path& folder) {
  const Json record = read_record(folder / kStateFile, kCheckpointFormat);
  const bool has_decoder = check_model(folder).model.has_decoder();
  check_file(folder / kSettingsFile, record.at("settings_checksum"));
  check_file(folder / kOptimiserFile, record.at("optimiser_checksum"));
  Checkpoint checkpoint{folder, record.at("state").get<StageState>(), record.at("recipe"),
                        has_decoder};
  checkpoint.state.tallies.resize(kObjectiveNames.size());
  return checkpoint;
}

Checkpoints::Checkpoints(const fs::path& run_folder) : folder_(run_folder / "checkpoints") {}

bool Checkpoints::empty() const { return list(folder_).empty(); }

std::string Checkpoints::newest_name() const {
  const auto all = list(folder_);
  return all.empty() ? "" : all.rbegin()->second.filename();
}

std::optional<Checkpoint> Checkpoints::newest() const {
  const auto all = list(folder_);
  for (const auto& [place, folder] : std::views::reverse(all)) {
    try {
      return Checkpoint::open(folder);
    } catch (const NewerFormatError&) {
      throw;
    } catch (const InputError& error) {
      spdlog::warn("{}. Passing over this checkpoint", error.what());
    }
  }
  if (all.empty()) return std::nullopt;
  throw InputError(
      "{}: every checkpoint is damaged. Restore one, or remove the folder to start again",
      folder_.string());
}

fs::path Checkpoints::folder_of(const StageState& state, int64_t step) const {
  return folder_ / fmt::format("{}-{}-{:08}", state.stage + 1, state.name, step);
}

void Checkpoints::save(const StageState& state, const Json& recipe,
                       const std::function<void(const fs::path&)>& write_tensors) const {
  const fs::path folder = folder_of(state, state.step);
  write_folder(folder, [&](const fs::path& draft) {
    write_tensors(draft);
    write_record(draft / kStateFile, kCheckpointFormat,
                 {{"state", state},
                  {"recipe", recipe},
                  {"settings_checksum", file_checksum(draft / kSettingsFile)},
                  {"optimiser_checksum", file_checksum(draft / kOptimiserFile)}});
  });
  write_link(folder_ / "last", folder.filename());
  write_link(folder_ / "best", folder_of(state, state.result_step()).filename());
  prune(state);
}

void Checkpoints::prune(const StageState& state) const {
  const auto all = list(folder_);
  const auto first = all.lower_bound({state.stage, 0});
  const auto current = all.find({state.stage, state.step});
  if (first == current) return;
  const auto& [previous, previous_folder] = *std::prev(current);
  std::set<int64_t> kept{previous.second, state.best_step};
  const Json record = Json::parse(std::ifstream(previous_folder / kStateFile), nullptr, false);
  if (record.is_object())
    kept.insert(record.value(Json::json_pointer("/state/best_step"), int64_t{0}));
  for (const auto& [place, folder] : std::ranges::subrange(first, current)) {
    if (!kept.contains(place.second)) remove_folder(folder);
  }
}

}  // namespace tarjuma
