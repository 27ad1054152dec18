#include "launch/command_line.h"

#include <fmt/format.h>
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
  explicit Commands(std::span<char*> arguments) : arguments_(arguments) {
    app_.set_version_flag("--version",
                          "tarjuma " TARJUMA_VERSION "\nbuilt with " TARJUMA_LIBRARIES);
    app_.footer(
        "Example: tarjuma init --train train.hi train.mr > recipe.toml\n         tarjuma run "
        "recipe.toml --out first");
    app_.require_subcommand(1);
  }

  template <typename Options, typename Work>
  std::pair<CLI::App&, Options&> add(const std::string& name, const std::string& summary,
                                     const std::string& example, Work work) {
    const auto options = std::make_shared<Options>();
    // "tagger train" goes into the group "tagger".
    const size_t space = name.find(' ');
    CLI::App& group =
        space == std::string::npos ? app_ : *app_.get_subcommand(name.substr(0, space));
    CLI::App& command = *group.add_subcommand(name.substr(space + 1), summary);
    command.footer("Example: tarjuma " + name + " " + example);
    command.callback([=, this] { code_ = work(*options); });
    return {command, *options};
  }

  void add_group(const std::string& name, const std::string& summary, const std::string& example) {
    app_.add_subcommand(name, summary)
        ->require_subcommand(1)
        ->footer("Example: tarjuma " + name + " " + example);
  }

  std::span<char*> arguments() const { return arguments_; }

  int run() {
    try {
      app_.parse(static_cast<int>(arguments_.size()), arguments_.data());
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? kDone : kBadInput;
    }
    return code_;
  }

 private:
  std::span<char*> arguments_;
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

void add_device_options(CLI::App& command, DeviceOptions& options,
                        const std::vector<std::string>& precisions = {"auto", "fp32", "bf16"}) {
  command.add_option("--device", options.kind, "Default: auto, which takes a GPU if there is one")
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}));
  command
      .add_option("--precision", options.precision, "Default: auto, which is bf16 from Ampere on")
      ->check(CLI::IsMember(precisions));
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

void add_recipe_options(CLI::App& command, auto& options) {
  command.add_option("RECIPE", options.recipe, "The recipe, a TOML file")->required();
  command.add_option("--out", options.out, "The run folder")->required()->type_name("DIR");
  command.add_option("--set", options.overrides, "Override a key, as in stage.pretrain.steps=50")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void add_watchdog(CLI::App& command, RunOptions& options) {
  const std::map<std::string, double> units{{"s", 1}, {"m", 60}, {"h", 3600}};
  command
      .add_option("--watchdog", options.watchdog_seconds,
                  "End the job if a rank makes no progress for this long. Default: 5m")
      ->transform(CLI::AsNumberWithUnit(units).description(""))
      ->check(CLI::Range(1.0, 1e9).description(""))
      ->type_name("TIME");
}

// For a command that runs on ranks.
std::pair<CLI::App&, RunOptions&> add_ranked(Commands& commands, const std::string& name,
                                             const std::string& summary, const std::string& example,
                                             ExitCode (*work)(const RunOptions&)) {
  const auto added = commands.add<RunOptions>(
      name, summary, example, [&commands, work](const RunOptions& given) -> int {
        if (given.ranks > 1 && !is_under_launcher())
          return run_under_mpirun(given.ranks, commands.arguments());
        if (given.ranks == 0) refuse_unjoined_copies();
        return work(given);
      });
  added.first
      .add_option("--ranks", added.second.ranks,
                  "Start this many ranks on this machine, through mpirun")
      ->check(CLI::Range(1, 1024));
  add_threads(added.first, added.second.threads);
  return added;
}

void add_init(Commands& commands) {
  const auto [command, options] = commands.add<InitOptions>(
      "init", "Print a recipe that suits this data and time",
      "--train train.hi train.mr --mono news.mr.xz --time 1h > recipe.toml", init_command);
  command
      .add_option("--train", options.train,
                  "Two text files, or one .tsv, .csv, .jsonl or .tmx file. May be repeated")
      ->required()
      ->type_name("FILE");
  command
      .add_option("--valid", options.valid,
                  "Likewise. Default: pairs held out of the training text")
      ->type_name("FILE");
  command.add_option("--test", options.test, "Likewise. Each is translated and scored at the end")
      ->type_name("FILE");
  command.add_option("--mono", options.mono, "Monolingual text, as FILE or LANGUAGE=FILE")
      ->type_name("FILE");
  command
      .add_option("--languages", options.languages,
                  "Of each two files or columns, if their names do not say")
      ->expected(2);
  command.add_option("--columns", options.columns, "A table's two, by name or by number from 1")
      ->expected(2);
  auto* from = command.add_option("--from", options.from,
                                  "With --to, the one direction to learn. Default: both");
  command.add_option("--to", options.to)->needs(from);
  from->needs("--to");
  command.add_option("--time", options.time, "For training")->capture_default_str();
  command.add_option("--device", options.device, "What it will train on")
      ->check(CLI::IsMember({"cpu", "cuda"}))
      ->capture_default_str();
  command.add_option("--cores", options.cores, "That it will have, over all ranks")
      ->check(CLI::Range(1, 100'000))
      ->capture_default_str();
}

void add_export(Commands& commands) {
  const auto [command, options] = commands.add<ExportOptions>(
      "export", "Write a model for transformers or CTranslate2",
      "runs/demo --format ctranslate2 --from hi --to mr --out hi-mr", export_command);
  command.add_option("MODEL", options.model, "A model, checkpoint or run folder")->required();
  command.add_option("--format", options.format)
      ->required()
      ->check(CLI::IsMember({"transformers", "ctranslate2"}));
  command.add_option("--out", options.out, "A new folder")->required()->type_name("DIR");
  command.add_option(
      "--from", options.from,
      "An export has one direction. With none, an XLM model gives transformers its encoder");
  command.add_option("--to", options.to);
}

void add_run(Commands& commands) {
  const auto [command, options] =
      add_ranked(commands, "run",
                 "Prepare data, train every stage, and score the test sets. Run again to go on",
                 "configs/demo.toml --out runs/demo --ranks 2", run_command);
  add_recipe_options(command, options);
  add_device_options(command, options.device);
  add_memory_limit(command, options.device);
  command.add_option("--gradients", options.gradients, "How they travel between ranks")
      ->check(CLI::IsMember({"fp32", "bf16"}))
      ->capture_default_str();
  add_watchdog(command, options);
}

void add_prepare(Commands& commands) {
  const auto [command, options] =
      add_ranked(commands, "prepare", "Turn text into a vocabulary and shards",
                 "configs/demo.toml --out runs/demo", prepare_command);
  add_recipe_options(command, options);
  add_watchdog(command, options);
}

void add_doctor(Commands& commands) {
  const auto [command, options] = add_ranked(
      commands, "doctor", "Check the launcher, ranks, devices, network and output folder",
      "--ranks 2 --out runs", doctor_command);
  command.add_option("--out", options.out, "Where runs will go. Default: here")->type_name("DIR");
  add_device_options(command, options.device);
}

void add_submit(Commands& commands) {
  const auto [command, options] = commands.add<SubmitOptions>(
      "submit", "Queue a run in SLURM, to requeue itself until it is done",
      "recipe.toml --out runs/big --nodes 2 --gpus-per-node 4 --time 24:00:00 -- --gradients bf16",
      submit_command);
  add_recipe_options(command, options);
  command.add_option("OPTION", options.run_options, "After --, further options of run or prepare");
  command.add_option("--nodes", options.nodes)
      ->check(CLI::Range(1, 100'000))
      ->capture_default_str();
  auto* gpus =
      command.add_option("--gpus-per-node", options.gpus_per_node)->check(CLI::Range(1, 1024));
  command
      .add_option("--ranks-per-node", options.ranks_per_node,
                  "Default: one for each GPU, or else one")
      ->check(CLI::Range(1, 1024));
  for (const std::string name :
       {"--cpus-per-task", "--mem", "--time", "--partition", "--account"}) {
    command.add_option_function<std::string>(
        name,
        [&requests = options.requests, name](const std::string& value) {
          requests.push_back(fmt::format("{}={}", name, value));
        },
        "As in sbatch");
  }
  command
      .add_option_function<std::vector<std::string>>(
          "--sbatch",
          [&requests = options.requests](const std::vector<std::string>& more) {
            requests.append_range(more);
          },
          "Any other, as in --sbatch=--qos=long")
      ->allow_extra_args(false);
  auto* launcher =
      command.add_option("--launcher", options.launcher, "srun needs a SLURM with PMIx")
          ->check(CLI::IsMember({"srun", "mpirun"}))
          ->capture_default_str();
  command.add_flag("--prepare", options.prepares, "Only prepare the data")
      ->excludes(gpus)
      ->excludes(launcher);
  command.add_flag("--dry-run", options.is_dry_run, "Print the script, and queue nothing");
}

void add_requeue(Commands& commands) {
  const auto [command, options] = commands.add<RequeueOptions>(
      "requeue", "End a batch script: requeue its job if that will help", "runs/big --status $?",
      requeue_command);
  command.add_option("DIR", options.folder, "The run folder")->required();
  command.add_option("--status", options.status, "The launcher's exit code")->required();
}

void add_stop(Commands& commands) {
  const auto [command, options] = commands.add<StopOptions>(
      "stop", "Make a job save and end, and wait for that", "runs/big --no-requeue", stop_command);
  command.add_option("DIR", options.folder, "The run folder")->required();
  command.add_flag("--no-requeue", options.forbids_requeue,
                   "Keep its batch script from requeueing it");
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
  add_choice(command, "--spacing", options.search.spacing, kSpacingNames,
             "Of factored output. The two methods are the factored paper's");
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
  auto* mbr =
      command
          .add_option("--mbr", options.search.mbr,
                      "Of this many, from the beam or sampled, take the most like the rest by chrF")
          ->check(CLI::Range(2, kMostMbrCandidates))
          ->excludes(nbest);
  command
      .add_option("--score", options.given,
                  "Print the score and log probability of these translations")
      ->type_name("FILE")
      ->excludes(beam)
      ->excludes(sample)
      ->excludes(mbr)
      ->excludes(nbest);
  command.add_option("--with", options.other_models, "Another model, to make an ensemble")
      ->type_name("MODEL")
      ->allow_extra_args(false);
  command
      .add_option("--batch-tokens", options.batch_tokens,
                  "Source tokens times beam in flight. Fewer need less memory")
      ->check(CLI::Range(1, 1 << 24));
  add_threads(command, options.threads);
  add_device_options(command, options.device, {"auto", "fp32", "bf16", "int8"});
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

void add_factoring(Commands& commands) {
  const std::string treebank = "CoNLL-U, or a word, a tab and a tag on each line";
  commands.add_group("tagger", "Train or test a part-of-speech tagger",
                     "train en_ewt-ud-train.conllu --out ewt.tagger");
  const auto [train, training] =
      commands.add<TaggerOptions>("tagger train", "Train a TnT tagger",
                                  "en_ewt-ud-train.conllu --out ewt.tagger", train_tagger_command);
  train.add_option("TREEBANK", training.input, treebank)->required();
  train.add_option("--out", training.tagger)->required()->type_name("FILE");
  const auto [eval, testing] =
      commands.add<TaggerOptions>("tagger eval", "Print a tagger's accuracy",
                                  "ewt.tagger en_ewt-ud-test.conllu", evaluate_tagger_command);
  eval.add_option("FILE", testing.tagger, "The tagger")->required();
  eval.add_option("TREEBANK", testing.input, treebank)->required();
  eval.add_flag("--json", testing.json, "Print accuracy, known and unknown as JSON");
  const auto [factor, factoring] =
      commands.add<TaggerOptions>("factor", "Turn English into word|stem|TAG, to standard output",
                                  "--tagger ewt.tagger train.en", factor_command);
  factor.add_option("--tagger", factoring.tagger)->required()->type_name("FILE");
  factor.add_option("FILE", factoring.input, "Default: standard input");
}

void add_path_command(Commands& commands, const std::string& name, const std::string& summary,
                      const std::string& example, const std::string& help,
                      ExitCode (*work)(const std::filesystem::path&)) {
  const auto [command, path] = commands.add<std::filesystem::path>(name, summary, example, work);
  command.add_option("PATH", path, help)->required();
}

}  // namespace

int dispatch(std::span<char*> arguments) {
  Commands commands(arguments);
  add_init(commands);
  add_run(commands);
  add_prepare(commands);
  add_translate(commands);
  add_score(commands);
  add_export(commands);
  add_factoring(commands);
  add_submit(commands);
  add_path_command(commands, "status", "Show a run's stage, progress and latest scores", "runs/big",
                   "The run folder", status_command);
  add_stop(commands);
  add_requeue(commands);
  add_doctor(commands);
  add_path_command(commands, "index", "Check shards of your own, and write their manifest",
                   "my-shards", "Holds vocabulary.model and train/NAME/*.h5", index_command);
  add_path_command(commands, "inspect", "Check and describe shards, a checkpoint or a model",
                   "runs/demo/model", "A shard, or a data, checkpoint, model or run folder",
                   inspect_command);
  return commands.run();
}

}  // namespace tarjuma
