#include <spdlog/spdlog.h>

#include "launch/commands/commands.h"
#include "launch/cores.h"
#include "launch/filter.h"
#include "support/error.h"
#include "support/files.h"
#include "trainer/decode/loaded_models.h"
#include "trainer/devices/host_memory.h"
#include "trainer/loop/self_check.h"

namespace tarjuma {
namespace {

using Lines = std::vector<std::string>;

void translate(const Translator& translator, const TranslateOptions& options, Input& input,
               size_t window_bytes) {
  int64_t number = 0;
  int64_t cut = 0;
  int64_t first_cut = 0;
  answer_lines(input, window_bytes, [&](const Lines& lines) {
    std::string text;
    for (const auto& translations : translator.translate(lines, std::max<int64_t>(options.nbest, 1),
                                                         Key(options.seed), number)) {
      ++number;
      if (translations[0].is_cut && cut++ == 0) first_cut = number;
      for (const Translation& one : translations) {
        if (options.nbest > 0)
          text += fmt::format("{}\t{:.6f}\t{:.6f}\t", number, one.score, one.log_probability);
        text += one.text + '\n';
      }
    }
    return text;
  });
  if (cut == 0) return;
  spdlog::warn(
      "the model did not end {} of the {} translations by their limit of length, first at line {}",
      cut, number, first_cut);
}

void score(const Translator& translator, Input& given, Input& input, size_t window_bytes) {
  const auto unequal = [&](const char* comparison) {
    return InputError("{} has {} lines than {}. They need one line for each pair",
                      given.reader.name(), comparison, input.reader.name());
  };
  answer_lines(input, window_bytes, [&](const Lines& lines) {
    Lines translations(lines.size());
    for (size_t i = 0; i < lines.size(); ++i) {
      if (!given.read(translations[i])) throw unequal("fewer");
      if (translator.can_score(lines[i], translations[i])) continue;
      throw InputError("{}:{}: this pair has more pieces than the model has positions. Split it",
                       given.reader.name(), given.reader.line_number());
    }
    std::string text;
    for (const Translation& one : translator.score(lines, translations))
      text += fmt::format("{:.6f}\t{:.6f}\n", one.score, one.log_probability);
    return text;
  });
  if (std::string line; given.read(line)) throw unequal("more");
}

}  // namespace

ExitCode translate_command(const TranslateOptions& options) {
  Input input(options.input);
  const std::unique_ptr<Communicator> alone = single_process();
  DeviceOptions wanted = options.device;
  wanted.threads = CorePlan(*alone, options.threads).bind_to_share();
  const std::unique_ptr<Device> device = open_device(wanted, *alone);
  const BackendScope backend(*device->traits.backend);
  keep_freed_memory();

  std::vector folders{options.model};
  folders.append_range(options.other_models);
  const LoadedModels models(folders, {options.from, options.to}, device->traits);
  if (!device->traits.place.is_cpu()) check_device(*device, models.options());
  const Ensemble ensemble = models.ensemble();
  const int64_t batch_tokens =
      options.batch_tokens > 0 ? options.batch_tokens : 4 * device->traits.fast_micro_batch;
  const Searcher searcher(ensemble, Alphabet::of(models.vocabulary()), device->traits.place,
                          batch_tokens);
  SearchOptions search = options.search;
  search.beam = std::max({search.beam, search.mbr, options.nbest});
  const Translator translator(searcher, models.options(), models.vocabulary(), models.factoring(),
                              models.direction(), search);

  const size_t window_bytes = 256 * batch_tokens / search.beam + 1;
  input.has_factors = models.factoring().is_given(models.direction().from);
  if (options.given.empty()) {
    translate(translator, options, input, window_bytes);
  } else {
    Input given(options.given);
    given.has_factors = models.factoring().is_given(models.direction().to);
    score(translator, given, input, window_bytes);
  }
  return kDone;
}

}  // namespace tarjuma
