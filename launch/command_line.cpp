#include "launch/command_line.h"

#include <CLI/CLI.hpp>

#include <cmath>
#include <map>
#include <string>

#include "launch/commands/commands.h"
#include "launch/ranks.h"

namespace tarjuma {
namespace {

// The commands, each with options that live for as long as it does.
class Commands {
 public:
  Commands() {
    app_.set_version_flag("--version", "tarjuma " TARJUMA_VERSION);
    app_.require_subcommand(1);
  }

  template <typename Options, typename Work>
  std::pair<CLI::App&, Options&> add(const std::string& name, const std::string& summary,
                                     const std::string& example, Work work) {
    const auto options = std::make_shared<Options>();
    CLI::App& command = *app_.add_subcommand(name, summary);
    command.footer("Example: tarjuma " + name + " " + example);
    command.callback([=, this] { code_ = work(*options); });
    return {command, *options};
  }

  int run(std::span<char*> arguments) {
    try {
      app_.parse(static_cast<int>(arguments.size()), arguments.data());
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? kDone : kBadInput;
    }
    return code_;
  }

 private:
  CLI::App app_{"Trains models for translating low-resource languages.", "tarjuma"};
  int code_ = kDone;
};

template <typename Enum>
void add_choice(CLI::App& command, const std::string& name, Enum& value,
                std::span<const std::string_view> names, const std::string& help) {
  const auto choose = [&value, names](const std::string& chosen) {
    value = static_cast<Enum>(std::ranges::find(names, chosen) - names.begin());
  };
  command.add_option_function<std::string>(name, choose, help)
      ->check(CLI::IsMember(std::vector<std::string>(names.begin(), names.end())))
      ->default_str(std::string(names[static_cast<size_t>(value)]));
}

void add_threads(CLI::App& command, int& threads) {
  command.add_option("--threads", threads, "For each rank. Default: its share of the cores")
      ->check(CLI::Range(1, 1024));
}

void add_device_options(CLI::App& command, DeviceOptions& options) {
  command.add_option("--device", options.kind, "Default: auto, which takes a GPU if there is one")
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}));
  command
      .add_option("--precision", options.precision, "Default: auto, which is bf16 from Ampere on")
      ->check(CLI::IsMember({"auto", "fp32", "bf16"}));
}

void add_memory_limit(CLI::App& command, DeviceOptions& options) {
  const std::map<std::string, double> units{{"kb", 1e3},     {"mb", 1e6},     {"gb", 1e9},
                                            {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30},
                                            {"m", 0x1p20},   {"g", 0x1p30},   {"b", 1}};
  command
      .add_option_function<double>(
          "--memory-limit", [&](double bytes) { options.memory_limit = std::llround(bytes); },
          "For each rank, as in 5GB. Default: what is free")
      ->transform(CLI::AsNumberWithUnit(units).description(""))
      ->check(CLI::Range(1.0, 1e18).description(""))
      ->type_name("SIZE");
}

void add_recipe_options(CLI::App& command, RunOptions& options) {
  command.add_option("RECIPE", options.recipe, "The recipe, a TOML file")->required();
  command.add_option("--out", options.out, "The run folder")->required()->type_name("DIR");
  command.add_option("--set", options.overrides, "Override a key, as in stage.pretrain.steps=50")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  add_threads(command, options.threads);
}

void add_run(Commands& commands, std::span<char*> arguments) {
  const auto [command, options] = commands.add<RunOptions>(
      "run", "Prepare data, train every stage, and score the test sets. Run again to go on",
      "configs/demo.toml --out runs/demo --ranks 2", [arguments](const RunOptions& given) {
        if (given.ranks > 1 && !is_under_launcher()) relaunch_under_mpirun(given.ranks, arguments);
        return run_command(given);
      });
  add_recipe_options(command, options);
  command
      .add_option("--ranks", options.ranks, "Start this many ranks on this machine, through mpirun")
      ->check(CLI::Range(1, 1024));
  add_device_options(command, options.device);
  add_memory_limit(command, options.device);
}

void add_prepare(Commands& commands) {
  const auto [command, options] =
      commands.add<RunOptions>("prepare", "Turn text into a vocabulary and shards",
                               "configs/demo.toml --out runs/demo", prepare_command);
  add_recipe_options(command, options);
}

void add_translate(Commands& commands) {
  const auto [command, options] = commands.add<TranslateOptions>(
      "translate", "Translate lines of text, to standard output",
      "runs/demo/model --from hi --to mr news.hi", translate_command);
  command.add_option("MODEL", options.model, "A model, checkpoint or run folder")->required();
  command.add_option("FILE", options.input, "Default: standard input");
  command.add_option("--from", options.from, "May be left out if the model leaves no choice");
  command.add_option("--to", options.to, "Likewise");
  auto* beam = command.add_option("--beam", options.search.beam, "1 is greedy")
                   ->check(CLI::Range(1, kWidestBeam))
                   ->capture_default_str();
  add_choice(command, "--length-penalty", options.search.length_penalty, kLengthPenaltyNames,
             "Its formula");
  command.add_option("--alpha", options.search.alpha, "The length penalty's exponent")
      ->check(CLI::Range(0.0, 10.0))
      ->capture_default_str();
  command.add_option("--coverage-penalty", options.search.coverage_penalty, "GNMT's beta")
      ->check(CLI::Range(0.0, 10.0));
  auto* sample =
      command
          .add_option("--sample", options.search.temperature, "Draw each piece at this temperature")
          ->check(CLI::Range(0.01, 100.0))
          ->excludes(beam);
  command.add_option("--seed", options.seed, "For sampling")->capture_default_str();
  auto* nbest = command
                    .add_option("--nbest", options.nbest,
                                "Print this many, as: line, score, log probability, text")
                    ->check(CLI::Range(1, kWidestBeam));
  command
      .add_option("--score", options.given,
                  "Print the score and log probability of these translations")
      ->type_name("FILE")
      ->excludes(beam)
      ->excludes(sample)
      ->excludes(nbest);
  command.add_option("--with", options.other_models, "Another model, to make an ensemble")
      ->type_name("MODEL")
      ->allow_extra_args(false);
  command
      .add_option("--batch-tokens", options.batch_tokens,
                  "Source tokens times beam in flight. Fewer need less memory")
      ->check(CLI::Range(1, 1 << 24));
  add_threads(command, options.threads);
  add_device_options(command, options.device);
}

void add_score(Commands& commands) {
  const auto [command, options] =
      commands.add<ScoreOptions>("score", "Score translations: BLEU, chrF, TER, RIBES and more",
                                 "--ref test.mr ours.mr theirs.mr --bootstrap", score_command);
  command.add_option("HYP", options.hypotheses, "Each system's translations")->required();
  command.add_option("--ref", options.references, "A reference. Repeat it for several")
      ->required()
      ->type_name("FILE")
      ->allow_extra_args(false);
  add_choice(command, "--tokenize", options.tokeniser, kTokeniserNames,
             "For BLEU, precision, recall and F");
  command.add_flag("--json", options.json, "Print a list with one object for each system");
  auto* bootstrap = command.add_flag("--bootstrap", options.bootstrap,
                                     "Add 95% intervals, and p-values against the first system");
  command.add_option("--samples", options.samples, "Of the bootstrap")
      ->check(CLI::Range(40, 1'000'000))
      ->capture_default_str()
      ->needs(bootstrap);
}

void add_path_command(Commands& commands, const std::string& name, const std::string& summary,
                      const std::string& example, const std::string& help,
                      ExitCode (*work)(const std::filesystem::path&)) {
  const auto [command, path] = commands.add<std::filesystem::path>(name, summary, example, work);
  command.add_option("PATH", path, help)->required();
}

}  // namespace

int dispatch(std::span<char*> arguments) {
  Commands commands;
  add_run(commands, arguments);
  add_prepare(commands);
  add_translate(commands);
  add_score(commands);
  add_path_command(commands, "index", "Check shards of your own, and write their manifest",
                   "my-shards", "Holds vocabulary.model and train/NAME/*.h5", index_command);
  add_path_command(commands, "inspect", "Check and describe shards, a checkpoint or a model",
                   "runs/demo/model", "A shard, or a data, checkpoint, model or run folder",
                   inspect_command);
  return commands.run(arguments);
}

}  // namespace tarjuma
