#include <CLI/CLI.hpp>

#include <cmath>
#include <map>
#include <span>
#include <string>

#include "launch/commands/commands.h"
#include "launch/ranks.h"
#include "support/progress.h"

namespace tarjuma {
namespace {

void add_recipe_options(CLI::App& command, RunOptions& options) {
  command.add_option("RECIPE", options.recipe, "The recipe, a TOML file")->required();
  command.add_option("--out", options.out, "The run folder")->required()->type_name("DIR");
  command.add_option("--set", options.overrides, "Override a key, as in stage.pretrain.steps=50")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command
      .add_option("--threads", options.threads, "For each rank. Default: its share of the cores")
      ->check(CLI::Range(1, 1024));
}

void add_hardware_options(CLI::App& command, RunOptions& options, int& ranks) {
  const std::map<std::string, double> units{{"kb", 1e3},     {"mb", 1e6},     {"gb", 1e9},
                                            {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30},
                                            {"m", 0x1p20},   {"g", 0x1p30},   {"b", 1}};
  command.add_option("--ranks", ranks, "Start this many ranks on this machine, through mpirun")
      ->check(CLI::Range(1, 1024));
  command
      .add_option("--device", options.device.kind,
                  "Default: auto, which takes a GPU if there is one")
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}));
  command
      .add_option("--precision", options.device.precision,
                  "Default: auto, which is bf16 from Ampere on")
      ->check(CLI::IsMember({"auto", "fp32", "bf16"}));
  command
      .add_option_function<double>(
          "--memory-limit",
          [&](double bytes) { options.device.memory_limit = std::llround(bytes); },
          "For each rank, as in 5GB. Default: what is free")
      ->transform(CLI::AsNumberWithUnit(units).description(""))
      ->check(CLI::Range(1.0, 1e18).description(""))
      ->type_name("SIZE");
}

int dispatch(std::span<char*> arguments) {
  CLI::App app("Trains models for translating low-resource languages.", "tarjuma");
  app.set_version_flag("--version", "tarjuma " TARJUMA_VERSION);
  app.require_subcommand(1);

  RunOptions options;
  int ranks = 1;
  std::filesystem::path path;
  CLI::App& run =
      *app.add_subcommand("run", "Prepare data and train every stage. Run again to go on");
  run.footer("Example: tarjuma run configs/demo.toml --out runs/demo --ranks 2");
  add_recipe_options(run, options);
  add_hardware_options(run, options, ranks);
  CLI::App& prepare = *app.add_subcommand("prepare", "Turn text into a vocabulary and shards");
  prepare.footer("Example: tarjuma prepare configs/demo.toml --out runs/demo");
  add_recipe_options(prepare, options);
  CLI::App& index =
      *app.add_subcommand("index", "Check shards of your own, and write their manifest");
  index.footer("Example: tarjuma index my-shards");
  index.add_option("DIR", path, "Holds vocabulary.model and train/NAME/*.h5")->required();
  CLI::App& inspect =
      *app.add_subcommand("inspect", "Check and describe shards, a checkpoint or a model");
  inspect.footer("Example: tarjuma inspect runs/demo/model");
  inspect.add_option("PATH", path, "A shard, or a data, checkpoint, model or run folder")
      ->required();

  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kDone : kBadInput;
  }
  if (prepare.parsed()) return prepare_command(options);
  if (index.parsed()) return index_command(path);
  if (inspect.parsed()) return inspect_command(path);
  if (ranks > 1 && !is_under_launcher()) relaunch_under_mpirun(ranks, arguments);
  return run_command(options);
}

}  // namespace
}  // namespace tarjuma

int main(int argc, char** argv) {
  try {
    tarjuma::start_logging(/*quiet=*/false);
    return tarjuma::dispatch({argv, static_cast<size_t>(argc)});
  } catch (...) {
    return tarjuma::report_failure();
  }
}
