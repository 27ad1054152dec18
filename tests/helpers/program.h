#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "support/record.h"
#include "tests/helpers/fixtures.h"

namespace tarjuma::tests {

using Words = std::vector<std::string>;
Words operator+(Words first, const Words& second);

struct Exit {
  int code;            // 128 plus the signal, if one ended it.
  std::string output;  // Standard output and standard error.
  int64_t peak_bytes;
  int64_t page_faults;
};

// A child process, which does not outlive this object. MPI in it uses only shared memory.
class Process {
 public:
  // Its standard input is empty, unless `input` names a file or a pipe.
  explicit Process(Words command, const fs::path& input = "/dev/null");
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  void wait_for_output(std::string_view text) const;
  pid_t id() const { return id_; }
  void send(int signal) const;
  Exit wait();

 private:
  ScratchFolder scratch_;
  pid_t id_ = 0;
};

// Throws Error, naming `what`, if it has not come about in two minutes.
void wait_until(std::string_view what, const std::function<bool()>& condition);
size_t occurrences(const std::string& text, const std::string& part);
// Its output. Throws Error if it fails.
std::string must_run(const Words& command);

// A host of its own: namespaces with a name, mounts, and no network but loopback.
class Host {
 public:
  static bool can_be_made();
  explicit Host(const std::string& name);

  std::string process() const { return std::to_string(holder_.id()); }
  Words enter() const { return {"nsenter", "--target", process(), "--net", "--uts", "--mount"}; }
  std::string shell(const std::string& script) const {
    return must_run(enter() + Words{"sh", "-ec", script});
  }

 private:
  Process holder_;
};

Words program();
Words mpirun(int ranks);

// Drives the real program on a recipe with one MLM stage, "a", and one of all objectives but
// back-translation, "b".
class ProgramTest : public FolderTest {
 protected:
  void SetUp() override;

  static Exit tarjuma(const Words& arguments) { return Process(program() + arguments).wait(); }
  // Words with '=' are passed to --set.
  Words run_arguments(const std::string& out, const Words& options = {}) const;
  Exit try_run(const std::string& out, const Words& options = {}) const;
  // Fails the test unless the run finishes.
  Exit run(const std::string& out, const Words& options = {}) const;

  // The lines of metrics.jsonl that have this key.
  std::vector<Json> metrics(const std::string& out, const std::string& key = "loss") const;
  std::vector<double> losses(const std::string& out) const;
  std::string weights(const fs::path& folder) const;
};

}  // namespace tarjuma::tests
