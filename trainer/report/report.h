#pragma once

#include <span>
#include <string_view>

#include "datasets/sampling/sampler.h"
#include "trainer/loop/job.h"
#include "trainer/report/translations.h"
#include "trainer/score/table.h"

namespace tarjuma {

constexpr std::string_view kReportFile = "report.html";
constexpr std::string_view kMixFile = "mix.json";

// Notes, for the report, how many examples a stage has drawn from each of its sources.
void note_mix(const Job& job, const StageOptions& stage, const Sampler& sampler,
              std::span<const double> drawn);

// From what is in the run's folder, and from these sets. `scores` is the table of the test sets.
void write_report(const Job& job, std::span<const TranslatedSet> sets, const Table& scores = {});

}  // namespace tarjuma
