#pragma once

#include <filesystem>
#include <string_view>

#include "trainer/loop/job.h"

namespace tarjuma {

constexpr std::string_view kScoresFile = "scores.json";
constexpr std::string_view kScoreTableFile = "scores.txt";
constexpr std::string_view kTranslationsFolder = "translations";

// Translates each test set in each direction that the model has learnt, and prints and saves the
// scores. What an earlier start has done with the same model, text and options is not done again.
// Throws Stopped, on all ranks, if a stop is requested.
void test_model(const Job& job, const std::filesystem::path& model_folder,
                int64_t micro_batch_tokens);

}  // namespace tarjuma
