#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstdlib>

#include "launch/batch_scripts.h"
#include "launch/child.h"
#include "launch/commands/commands.h"
#include "launch/ranks.h"
#include "launch/run_folder.h"
#include "support/error.h"

namespace tarjuma {
namespace {

std::string replace_all(std::string_view text, char from, std::string_view to) {
  std::string replaced;
  for (const char c : text) replaced += c == from ? to : std::string_view(&c, 1);
  return replaced;
}

std::string shell_word(std::string_view text) {
  return "'" + replace_all(text, '\'', R"('\'')") + "'";
}

// sbatch has quoting of its own, which cannot hold a line break. It drops backslashes from paths.
std::string directive(const std::string& option) {
  if (std::ranges::any_of(option, [](unsigned char c) { return c < ' ' || c == '\\'; })) {
    throw InputError("{:?}: SLURM cannot take a backslash or a control character here", option);
  }
  const size_t equals = option.find('=');
  const std::string name = option.substr(0, equals);
  if (!name.starts_with("--") ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") != std::string::npos) {
    throw InputError("{}: an option for sbatch has the form --NAME or --NAME=VALUE", option);
  }
  if (equals == std::string::npos) return fmt::format("#SBATCH {}\n", name);
  return fmt::format("#SBATCH {}=\"{}\"\n", name,
                     replace_all(option.substr(equals + 1), '"', "\\\""));
}

std::string_view choose_script(const SubmitOptions& options, int ranks_per_node) {
  if (options.prepares) return batch_scripts::kPrepare;
  if (options.nodes == 1 && options.gpus_per_node == 1 && ranks_per_node == 1)
    return batch_scripts::kOneGpu;
  return options.launcher == "mpirun" ? batch_scripts::kMpirun : batch_scripts::kSrun;
}

std::string fill_in(const SubmitOptions& options) {
  const fs::path out = fs::absolute(options.out);
  const int ranks_per_node =
      options.ranks_per_node > 0 ? options.ranks_per_node : std::max(options.gpus_per_node, 1);
  std::vector<std::string> requests{
      fmt::format("--nodes={}", options.nodes),
      fmt::format("--ntasks={}", options.nodes * ranks_per_node),
      fmt::format("--ntasks-per-node={}", ranks_per_node),
      fmt::format("--output={}/slurm-%j.log", replace_all(out.string(), '%', "%%"))};
  if (options.gpus_per_node > 0)
    requests.push_back(fmt::format("--gpus-per-node={}", options.gpus_per_node));
  requests.append_range(options.requests);

  std::string filling;
  for (const std::string& request : requests) filling += directive(request);
  // The bundle's wrapper sets up its libraries.
  const char* bundle = std::getenv("TARJUMA_BUNDLE");
  filling +=
      fmt::format("\nTARJUMA={}\nTARJUMA_MPIRUN={}\nset -- {} {}",
                  shell_word(bundle != nullptr ? bundle + std::string("/tarjuma") : own_path()),
                  shell_word(mpirun_path()), shell_word(fs::absolute(options.recipe).string()),
                  shell_word(out.string()));
  for (const std::string& assignment : options.overrides)
    filling += " --set " + shell_word(assignment);
  for (const std::string& word : options.run_options) filling += " " + shell_word(word);

  std::string script(choose_script(options, ranks_per_node));
  return script.insert(script.find("\n\n") + 1, filling + '\n');
}

}  // namespace

ExitCode submit_command(const SubmitOptions& options) {
  load_recipe(options.recipe, options.overrides);  // A mistake should not wait in the queue.
  const std::string script = fill_in(options);
  if (options.is_dry_run) {
    fmt::print("{}", script);
    return kDone;
  }
  make_run_folder(options.out);
  fmt::print("{}", output_of({"sbatch"}, script));
  spdlog::info("follow it with tarjuma status {}", shell_word(options.out.string()));
  return kDone;
}

}  // namespace tarjuma
