#include <spdlog/spdlog.h>

#include <cstdio>
#include <exception>
#include <functional>

#include "datasets/text/text_lines.h"
#include "launch/commands/commands.h"
#include "launch/cores.h"
#include "support/error.h"
#include "support/files.h"
#include "trainer/decode/loaded_models.h"
#include "trainer/devices/host_memory.h"

#include "trainer/loop/self_check.h"

namespace tarjuma {
namespace {

using Lines = std::vector<std::string>;

// Gives `answer` the input a window at a time: enough to sort into good batches, or as much as has
// arrived. The lines before a bad one are answered before it is reported.
void stream(LineReader& input, size_t window_bytes,
            const std::function<std::string(const Lines&)>& answer) {
  constexpr size_t kLineOverhead = 32;  // So that blank lines fill a window too.
  for (bool has_more = true; has_more;) {
    Lines window;
    std::exception_ptr error;
    try {
      std::string line;
      for (size_t bytes = 0; bytes < window_bytes && (window.empty() || !input.would_wait()) &&
                             (has_more = read_line(input, line));
           bytes += kLineOverhead + line.size()) {
        window.push_back(line);
      }
    } catch (const InputError&) {
      error = std::current_exception();
    }
    fmt::print("{}", answer(window));
    if (std::fflush(stdout) != 0) throw Error("cannot write the output: {}", last_system_error());
    if (error) std::rethrow_exception(error);
  }
}

void translate(const Translator& translator, const TranslateOptions& options, LineReader& input,
               size_t window_bytes) {
  int64_t number = 0;
  int64_t cut = 0;
  int64_t first_cut = 0;
  stream(input, window_bytes, [&](const Lines& lines) {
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

void score(const Translator& translator, const fs::path& given, LineReader& input,
           size_t window_bytes) {
  LineReader reader(given);
  const auto unequal = [&](const char* comparison) {
    return InputError("{} has {} lines than {}. They need one line for each pair", given.string(),
                      comparison, input.name());
  };
  stream(input, window_bytes, [&](const Lines& lines) {
    Lines translations(lines.size());
    for (size_t i = 0; i < lines.size(); ++i) {
      if (!read_line(reader, translations[i])) throw unequal("fewer");
      if (translator.can_score(lines[i], translations[i])) continue;
      throw InputError("{}:{}: this pair has more pieces than the model has positions. Split it",
                       given.string(), reader.lines_read());
    }
    std::string text;
    for (const Translation& one : translator.score(lines, translations))
      text += fmt::format("{:.6f}\t{:.6f}\n", one.score, one.log_probability);
    return text;
  });
  if (std::string line; read_line(reader, line)) throw unequal("more");
}

}  // namespace

ExitCode translate_command(const TranslateOptions& options) {
  LineReader input =
      options.input.empty() ? LineReader::standard_input() : LineReader(options.input);
  const std::unique_ptr<Communicator> alone = single_process();
  DeviceOptions wanted = options.device;
  wanted.threads = CorePlan(*alone, options.threads).bind_to_share();
  const std::unique_ptr<Device> device = open_device(wanted, *alone);
  const BackendScope backend(*device->traits.backend);
  keep_freed_memory();

  std::vector folders{options.model};
  folders.insert(folders.end(), options.other_models.begin(), options.other_models.end());
  const LoadedModels models(folders, {options.from, options.to}, device->traits);
  if (!device->traits.place.is_cpu()) check_device(*device, models.options());
  const Ensemble ensemble = models.ensemble();
  const int64_t batch_tokens =
      options.batch_tokens > 0 ? options.batch_tokens : 4 * device->traits.fast_micro_batch;
  const Searcher searcher(ensemble, Alphabet::of(models.vocabulary()), device->traits.place,
                          batch_tokens);
  SearchOptions search = options.search;
  search.beam = std::max(search.beam, options.nbest);
  const Translator translator(searcher, models.options(), models.vocabulary(), models.direction(),
                              search);

  const size_t window_bytes = 256 * batch_tokens / search.beam + 1;
  if (options.given.empty()) {
    translate(translator, options, input, window_bytes);
  } else {
    score(translator, options.given, input, window_bytes);
  }
  return kDone;
}

}  // namespace tarjuma
