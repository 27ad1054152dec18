#include "tests/helpers/program.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "launch/ranks.h"
#include "support/checksum.h"
#include "support/progress.h"
#include "support/ticker.h"

namespace tarjuma::tests {

Words operator+(Words first, const Words& second) {
  first.append_range(second);
  return first;
}

void wait_until(std::string_view what, const std::function<bool()>& condition) {
  for (const Stopwatch waited; !condition(); sleep_seconds(0.002)) {
    if (waited.seconds() > 120) throw Error("waited in vain for {}", what);
  }
}

size_t occurrences(const std::string& text, const std::string& part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

std::string must_run(const Words& command) {
  const Exit exit = Process(command).wait();
  if (exit.code != 0)
    throw Error("{} ended with {}: {}", fmt::join(command, " "), exit.code, exit.output);
  return exit.output;
}

bool Host::can_be_made() {
  return Process({"sh", "-c", "unshare --net --uts --mount ip link set lo up"}).wait().code == 0;
}

Host::Host(const std::string& name)
    : holder_({"unshare", "--net", "--uts", "--mount", "sh", "-ec",
               "hostname $0; ip link set lo up; echo ready; exec sleep 900", name}) {
  holder_.wait_for_output("ready");
}

Words program() { return {fs::read_symlink("/proc/self/exe").replace_filename("tarjuma")}; }

Words mpirun(int ranks) {
  return {mpirun_path(),
          "--allow-run-as-root",
          "--oversubscribe",
          "--host",
          fmt::format("localhost:{}", ranks),
          "-np",
          std::to_string(ranks)};
}

Process::Process(Words command, const fs::path& input) {
  stay_on_loopback();
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const fs::path output = scratch_.path() / "output";
  write_file(output, "");
  posix_spawn_file_actions_t files{};
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, input.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output.c_str(), O_WRONLY | O_APPEND, 0);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  const int failure = posix_spawnp(&id_, arguments[0], &files, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (failure != 0) throw Error("cannot start {}", command[0]);
}

Process::~Process() {
  if (id_ == 0) return;
  send(SIGTERM);
  waitpid(id_, nullptr, 0);
}

void Process::wait_for_output(std::string_view text) const {
  const auto output = [&] { return read_file(scratch_.path() / "output"); };
  try {
    wait_until(text, [&] { return output().contains(text); });
  } catch (const Error& error) {
    throw Error("{} in: {}", error.what(), output());
  }
}

void Process::send(int signal) const {
  if (id_ != 0) kill(id_, signal);
}

Exit Process::wait() {
  int status = 0;
  rusage usage{};
  wait4(std::exchange(id_, 0), &status, 0, &usage);
  std::string output = read_file(scratch_.path() / "output");
  std::erase(output, '\0');  // Open MPI ends some messages with one.
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), output,
          usage.ru_maxrss * 1024, usage.ru_minflt};
}

void ProgramTest::SetUp() {
  fs::copy(source_path("configs/sample"), path("text"));
  write("recipe.toml", R"(
log_every = 1
corpus = [
  { files = { hi = "text/train.hi", mr = "text/train.mr" } },
  { files = { hi = "text/mono.hi" } },
  { files = { hi = "text/valid.hi", mr = "text/valid.mr" }, role = "valid" },
  { files = { hi = "text/test.hi", mr = "text/test.mr" }, role = "test" },
]
vocabulary.size = 500
model = { type = "xlm", layers = 2, heads = 2, width = 32, positions = 64 }

[[stage]]
name = "a"
objectives = ["mlm"]
steps = 30
batch_tokens = 250
stream_length = 32
learning_rate = 3e-3
valid_every = 8
save_every = 5

[[stage]]
name = "b"
objectives = { mlm = 1, tlm = 2, clm = 1, mt = 2, denoise = 1 }
steps = 30
batch_tokens = 250
stream_length = 32
optimiser = "adamw"
learning_rate = 3e-3
schedule = "inverse_sqrt"
warmup = 5
valid_every = 8
save_every = 5
)");
}

Words ProgramTest::run_arguments(const std::string& out, const Words& options) const {
  Words arguments{"run", path("recipe.toml"), "--out", path(out)};
  if (!std::ranges::contains(options, "--device")) arguments = arguments + Words{"--device", "cpu"};
  for (const std::string& option : options) {
    if (option.contains('=')) arguments.emplace_back("--set");
    arguments.push_back(option);
  }
  return arguments;
}

Exit ProgramTest::try_run(const std::string& out, const Words& options) const {
  return tarjuma(run_arguments(out, options));
}

Exit ProgramTest::run(const std::string& out, const Words& options) const {
  Exit exit = try_run(out, options);
  if (exit.code != 0) throw Error("the run ended with code {}: {}", exit.code, exit.output);
  return exit;
}

std::vector<Json> ProgramTest::metrics(const std::string& out, const std::string& key) const {
  std::vector<Json> lines;
  std::ifstream file = open_file(path(out) / "metrics.jsonl");
  for (std::string text; std::getline(file, text);) {
    if (Json line = Json::parse(text); line.contains(key)) lines.push_back(std::move(line));
  }
  return lines;
}

std::vector<double> ProgramTest::losses(const std::string& out) const {
  std::vector<double> values;
  for (const Json& line : metrics(out)) values.push_back(line.at("loss"));
  return values;
}

std::string ProgramTest::weights(const fs::path& folder) const {
  return file_checksum(path(folder) / "model.safetensors");
}

}  // namespace tarjuma::tests
