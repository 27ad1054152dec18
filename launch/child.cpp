#include "launch/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "support/error.h"
#include "support/files.h"

namespace tarjuma {
namespace {

constexpr int kNotFound = 127;  // As in a shell.

}  // namespace

pid_t start_child(std::vector<std::string> words, int input, int output) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  const pid_t child = fork();
  if (child < 0) throw Error("cannot start {}: {}", words[0], last_system_error());
  if (child > 0) return child;
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  dup2(input, STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  execvp(pointers[0], pointers.data());
  _exit(kNotFound);
}

int wait_for_child(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

std::string output_of(const std::vector<std::string>& words, const std::string& input) {
  const ScratchFolder scratch;
  write_file(scratch.path() / "in", input);
  const Descriptor in(scratch.path() / "in", O_RDONLY);
  const Descriptor out(scratch.path() / "out", O_WRONLY | O_CREAT);
  const int code = wait_for_child(start_child(words, in.number(), out.number()));
  if (code == kNotFound) throw Error("cannot start {}. Is it on the PATH?", words[0]);
  if (code != 0) throw Error("{} failed, with exit code {}", words[0], code);
  return read_file(scratch.path() / "out");
}

}  // namespace tarjuma
