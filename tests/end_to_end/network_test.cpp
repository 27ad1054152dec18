#include <csignal>

#include "comm/job_board.h"
#include "launch/ranks.h"
#include "tests/helpers/program.h"

namespace tarjuma::tests {
namespace {

using testing::ContainsRegex;

// Two hosts, with one link for the launcher and one for MPI, as clusters have them.
class TwoHosts : public ProgramTest {
 protected:
  void SetUp() override {
    if (!Host::can_be_made()) GTEST_SKIP() << "this user cannot make namespaces";
    ProgramTest::SetUp();
    first_ = std::make_unique<Host>("first");
    second_ = std::make_unique<Host>("second");
    for (const auto& [link, net] : {std::pair{"control", 1}, {"fast", 2}}) {
      constexpr std::string_view kUp =
          "ip address add 10.77.{1}.{2}/24 dev {0}; ip link set {0} up";
      first_->shell(fmt::format("ip link add {0} type veth peer name {0} netns {1}", link,
                                second_->process()));
      first_->shell(fmt::format(kUp, link, net, 1));
      second_->shell(fmt::format(kUp, link, net, 2));
    }
    write("agent",
          fmt::format("#!/bin/sh\nshift\nexec nsenter --target {} --net --uts sh -c \"$*\"\n",
                      second_->process()));
    fs::permissions(path("agent"), fs::perms::owner_all);
  }

  Words command(const std::string& out) const {
    return first_->enter() +
           Words{mpirun_path(),
                 "--allow-run-as-root",
                 "--host",
                 "10.77.1.1,10.77.1.2",
                 "--bind-to",
                 "none",
                 "--prtemca",
                 "plm_ssh_agent",
                 path("agent"),
                 "--prtemca",
                 "oob_tcp_if_include",
                 "control",
                 "-x",
                 "OMPI_MCA_btl=self,tcp",
                 "-x",
                 "OMPI_MCA_btl_tcp_if_include=fast"} +
           program() + run_arguments(out, options_ + Words{"--watchdog", "4"});
  }

  // Returns the messages of the job that met the fault.
  std::string survive(const std::function<void(pid_t second_rank)>& fault) const {
    Process job(command("broken"));
    job.wait_for_output("step 40 ");
    const JobBoard board(path("broken"));
    wait_until("a pulse from a stage",
               [&] { return board.pulse(1).value_or(Pulse()).activity.step > 0; });
    const std::optional<Pulse> pulse = board.pulse(1);
    if (!pulse || pulse->process <= 0) throw Error("rank 1 has no pulse");
    fault(pulse->process);
    const Exit exit = job.wait();
    EXPECT_THAT(exit.code, testing::AnyOf(75, 128 + SIGKILL));
    EXPECT_EQ(occurrences(exit.output, "error: "), 1) << exit.output;
    EXPECT_EQ(board.ending().value_or(Ending()).code, kResumable);

    first_->shell("ip link set fast up");
    EXPECT_THAT(must_run(command("broken")), HasSubstr("resuming after step"));
    run("unbroken", options_ + Words{"--ranks", "2"});
    EXPECT_EQ(weights("broken/model"), weights("unbroken/model"));
    return exit.output;
  }

  Words options_{"stage.a.steps=800",
                 "stage.a.valid_every=400",
                 "stage.a.save_every=20",
                 "log_every=10",
                 "--threads",
                 "1"};
  std::unique_ptr<Host> first_;
  std::unique_ptr<Host> second_;
};

TEST_F(TwoHosts, ACutLinkIsNamed) {
  EXPECT_THAT(survive([&](pid_t /*second_rank*/) { first_->shell("ip link set fast down"); }),
              ContainsRegex("at step [0-9]+, while [a-z]+ a, so the network has failed: rank 0 on "
                            "first, rank 1 on second"));
}

TEST_F(TwoHosts, AFrozenRankIsNamed) {
  EXPECT_THAT(
      survive([](pid_t rank) { kill(rank, SIGSTOP); }),
      ContainsRegex("rank 1 on second has been silent for 4s.* at step [0-9]+, while [a-z]+ a"));
}

TEST_F(TwoHosts, AKilledRankIsNamed) {
  EXPECT_THAT(
      survive([](pid_t rank) { kill(rank, SIGKILL); }),
      ContainsRegex("rank 1 on second has died. It was last seen at step [0-9]+, while [a-z]+ a"));
}

}  // namespace
}  // namespace tarjuma::tests
