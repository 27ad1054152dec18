#include <deque>

#include "tests/helpers/program.h"

namespace tarjuma::tests {
namespace {

// A real SLURM with two nodes, on the loopback of a host of its own.
class Slurm : public ProgramTest {
 protected:
  void SetUp() override {
    if (Process({"sh", "-c", "command -v slurmctld slurmd munged"}).wait().code != 0 ||
        !Host::can_be_made()) {
      ASSERT_EQ(std::getenv("TARJUMA_NEEDS_SLURM"), nullptr) << "SLURM cannot be started";
      GTEST_SKIP() << "SLURM is not installed, or this user cannot make namespaces";
    }
    ProgramTest::SetUp();
    host_ = std::make_unique<Host>("head");
    // With only 127.0.0.1, getaddrinfo finds no name and mpirun no way to its daemons.
    host_->shell(
        "ip link add near type veth peer name far; ip address add 10.77.0.1/24 dev near; ip link "
        "set near up; ip link set far up");
    const std::string home = path("slurm");
    write("slurm/hosts", "127.0.0.1 localhost head n1 n2\n");
    write("slurm/key", std::string(64, 'k'));
    write("slurm/slurm.conf", fmt::format(R"(
ClusterName=test
SlurmctldHost=head(127.0.0.1)
AuthInfo=socket={0}/munge,cred_expire=5
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
StateSaveLocation={0}
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/%n.pid
SlurmdSpoolDir={0}/%n
TmpFS={0}/%n
NodeName=n1 NodeAddr=127.0.0.1 Port=7001 CPUs=1
NodeName=n2 NodeAddr=127.0.0.1 Port=7002 CPUs=1
PartitionName=all Nodes=n1,n2 Default=YES
)",
                                          home));
    must_run(on_cluster({"mount", "--bind", home + "/hosts", "/etc/hosts"}));
    daemons_.emplace_front(on_cluster({"munged", "--foreground", "--force", "--socket",
                                       home + "/munge", "--key-file", home + "/key", "--pid-file",
                                       home + "/munged.pid", "--seed-file", home + "/seed"}));
    wait_until("munged", [&] { return fs::exists(home + "/munge"); });
    daemons_.emplace_front(on_cluster({"slurmctld", "-D"}));
    for (const char* node : {"n1", "n2"}) {
      fs::create_directory(path("slurm") / node);
      daemons_.emplace_front(
          on_cluster({"unshare", "--uts", "sh", "-c", "hostname $0; exec slurmd -D -N $0", node}));
    }
    wait_until("idle nodes", [&] {
      return Process(on_cluster({"sinfo", "--noheader", "--format=%D %t"})).wait().output ==
             "2 idle\n";
    });
  }

  void TearDown() override {
    if (daemons_.empty()) return;
    Process(on_cluster({"scancel", "--partition=all"})).wait();
    wait_for_empty_queue();
    while (!daemons_.empty()) daemons_.pop_front();
  }

  Words on_cluster(const Words& command) const {
    return host_->enter() +
           Words{"env",
                 "SLURM_CONF=" + path("slurm/slurm.conf").string(),
                 "OMPI_MCA_btl=self,tcp",
                 "OMPI_MCA_btl_tcp_if_include=lo",

                 "OMPI_ALLOW_RUN_AS_ROOT=1",
                 "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"} +
           command;
  }
  void submit(const Words& options) const {
    must_run(on_cluster(program() +
                        Words{"submit", path("recipe.toml"), "--out", path(out_), "--nodes", "2"} +
                        options));
  }
  std::string log(int job = 1) const {
    const fs::path file = path(out_) / fmt::format("slurm-{}.log", job);
    return fs::exists(file) ? read_file(file) : "";
  }
  void wait_for_log(const std::string& text) const {
    wait_until(text, [&] { return occurrences(log(), text) > 0; });
  }
  void wait_for_empty_queue() const {
    wait_until("an empty queue",
               [&] { return must_run(on_cluster({"squeue", "--noheader"})).empty(); });
  }

  void signal_and_compare(const std::string& launcher, const Words& signal) const {
    submit({"--launcher", launcher, "--set", "stage.a.steps=1000", "--set",
            "stage.a.valid_every=500", "--", "--device", "cpu", "--threads", "1"});
    wait_for_log("tokens/s");
    must_run(on_cluster(Words{"scancel", "1"} + signal));
    wait_for_empty_queue();
    EXPECT_THAT(log(), AllOf(HasSubstr("training with 2 ranks"), HasSubstr("stopped and saved"),
                             HasSubstr("requeueing job 1"), HasSubstr("resuming after step")));
    EXPECT_THAT(must_run(on_cluster({"scontrol", "show", "job", "1"})),
                AllOf(HasSubstr("JobState=COMPLETED"), HasSubstr("Restarts=1")));
    run("unbroken",
        {"--ranks", "2", "--threads", "1", "stage.a.steps=1000", "stage.a.valid_every=500"});
    EXPECT_EQ(weights(out_ + "/model"), weights("unbroken/model"));
  }

  std::string out_ = R"-(मेरा 'run' "$(touch x)" #%j)-";
  std::unique_ptr<Host> host_;
  std::deque<Process> daemons_;
};

TEST_F(Slurm, UnderSrunASignalledJobRequeuesAndFinishes) {
  signal_and_compare("srun", {"--signal=USR1"});
}

TEST_F(Slurm, UnderMpirunASignalledJobRequeuesAndFinishes) {
  signal_and_compare("mpirun", {"--signal=USR1", "--batch"});
}

TEST_F(Slurm, ACancelledJobSavesAndStaysCancelled) {
  submit({"--set", "stage.a.steps=100000000"});
  wait_for_log("tokens/s");
  must_run(on_cluster({"scancel", "1"}));
  wait_for_empty_queue();
  EXPECT_THAT(log(), Not(HasSubstr("requeueing")));
  EXPECT_THAT(tarjuma({"status", path(out_)}).output, HasSubstr("stopped on request"));
}

TEST_F(Slurm, RequeueingEndsWithoutProgressOrOnAnError) {
  fs::create_directories(path(out_));
  const std::string output = "--output=" + path("dying.log").string();
  const fs::path dying = write(
      "dying",
      fmt::format("#!/bin/sh\n[ $1 = requeue ] && exec {} \"$@\"\nkill -KILL $$\n", program()[0]));
  fs::permissions(dying, fs::perms::owner_all);
  must_run(on_cluster({"TARJUMA=" + dying.string(), "sbatch", output,
                       source_path("slurm/srun.sbatch"), path("recipe.toml"), path(out_)}));
  wait_for_empty_queue();
  EXPECT_EQ(occurrences(read_file(path("dying.log")), "requeueing"), 3);
  EXPECT_THAT(read_file(path("dying.log")), HasSubstr("made no progress"));

  submit({"--set", "stage.b.stream_length=65"});
  wait_for_empty_queue();
  EXPECT_THAT(log(2), AllOf(HasSubstr("65 positions"), Not(HasSubstr("requeueing"))));
}

TEST_F(Slurm, PreparesOnTwoNodesAndCatchesSrunWithoutPmix) {
  submit({"--prepare"});
  wait_for_empty_queue();
  EXPECT_THAT(log(), HasSubstr("the data is in"));
  const Exit exit = Process(on_cluster(Words{"srun", "--nodes=2", "--mpi=none"} + program() +
                                       run_arguments("out")))
                        .wait();
  EXPECT_EQ(exit.code, 2);
  EXPECT_THAT(exit.output, HasSubstr("2 copies of tarjuma that MPI cannot join"));
}

using Submitting = ProgramTest;

TEST_F(Submitting, ADryRunPrintsAScriptInWhichValuesStayText) {
  const Words command{"submit", path("recipe.toml"), "--dry-run", "--gpus-per-node", "1",
                      "--time", "1:00:00",           "--out"};
  const std::string odd = "it's\n$(touch x) `y` \\";
  const std::string script = must_run(program() + command + Words{path("out"), "--", odd});
  EXPECT_THAT(script,
              AllOf(HasSubstr("#SBATCH --time=\"1:00:00\"\n"), HasSubstr("srun --mpi=none")));
  const std::string echoing = "srun() { printf '[%s]' \"$@\"; exit; }\n" + script;
  EXPECT_THAT(must_run({"bash", write("script", echoing)}),
              testing::EndsWith("[" + path("out").string() + "][" + odd + "]"));
  EXPECT_THAT(tarjuma(command + Words{"a\nb"}).output, HasSubstr("SLURM cannot take"));
  EXPECT_FALSE(fs::exists(path("out")));
}

}  // namespace
}  // namespace tarjuma::tests
