#include <ATen/ops/zeros.h>
#include <fcntl.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <optional>
#include <set>

#include "comm/gradient_buckets.h"
#include "launch/commands/commands.h"
#include "launch/cores.h"
#include "launch/environment.h"
#include "launch/ranks.h"
#include "support/error.h"
#include "support/files.h"
#include "support/progress.h"
#include "trainer/devices/gpus.h"
#include "trainer/loop/self_check.h"

namespace tarjuma {
namespace {

constexpr int64_t kPapersParameters = 13'000'000;

class Doctor {
 public:
  explicit Doctor(Communicator& ranks) : ranks_(ranks) {}

  bool is_content() const { return is_content_; }

  void check_launcher() {
    if (is_under_launcher()) {
      report("launcher", is_set("OMPI_COMM_WORLD_SIZE") ? "mpirun" : "srun or another PMI server");
      return;
    }
    const bool has_mpirun = access(mpirun_path().c_str(), X_OK) == 0;
    report("launcher",
           "none: to check several ranks, add --ranks N, or use mpirun or srun --mpi=pmix",
           has_mpirun ? ""
                      : fmt::format("{} is missing, so --ranks cannot work. Set TARJUMA_MPIRUN",
                                    mpirun_path()));
  }

  void check_ranks(int threads, int cores) {
    const std::vector<std::string> hosts = ranks_.gather(host_name());
    report(
        "ranks",
        fmt::format("{} on {} host(s), with {} thread(s) each", ranks_.size(),
                    std::set(hosts.begin(), hosts.end()).size(), threads),
        ranks_.local_size() * threads > cores
            ? fmt::format("{} threads share {} core(s). Start fewer ranks, or ask for more cores",
                          ranks_.local_size() * threads, cores)
            : "");
  }

  void check_device(Device& device) {
    std::string problem;
    if (device.traits.place.is_cpu()) {
      if (fs::exists("/dev/nvidiactl"))
        problem = kHasCuda ? "its GPU is not used. Check CUDA_VISIBLE_DEVICES and --device"
                           : "its GPU is not used. Build with make CUDA=1";
    } else {
      tarjuma::check_device(device, {.decoder_layers = 1});
    }
    report("device",
           fmt::format("{}, with {}", device.traits.description,
                       format_bytes(static_cast<double>(device.traits.memory_limit))),
           problem);
  }

  void check_sums(Device& device) {
    if (ranks_.size() == 1) return;
    const std::unique_ptr<Communicator> connected = device.connect(ranks_);
    const Tensor gradients = at::zeros({kPapersParameters}, device.traits.place);
    GradientBuckets buckets(connected ? *connected : ranks_, gradients);
    double seconds = 1e9;
    bool is_right = true;
    for (int turn = 0; turn < 4; ++turn) {
      gradients.fill_(1)[0].item();  // Reading waits for the device.
      together(ranks_, [] {});
      const Stopwatch stopwatch;
      buckets.finish();
      gradients[0].item();
      seconds = std::min(seconds, stopwatch.seconds());
      is_right &= gradients.eq(ranks_.size()).all().item<bool>();
    }
    const auto bytes = static_cast<double>(gradients.nbytes());
    const double bandwidth = 2.0 * (ranks_.size() - 1) / ranks_.size() * bytes / seconds;
    std::string problem;
    if (bandwidth < (device.traits.place.is_cpu() ? 5e7 : 1e9)) {
      problem =
          "that is slow for this device. Check that MPI and NCCL use the fast network, or raise "
          "batch_tokens, or add --gradients bf16";
    }
    if (!is_right) problem = "the sums are wrong. Do not train on these nodes";
    report("all-reduce",
           fmt::format("{} in {:.0f} ms: {}/s on each link", format_bytes(bytes), 1e3 * seconds,
                       format_bytes(bandwidth)),
           problem);
  }

  // Rank 0 writes and locks a file, and the others look for it.
  void check_folder(fs::path folder) {
    for (folder = fs::absolute(folder); !fs::exists(folder);) folder = folder.parent_path();
    const fs::path probe =
        folder / ranks_.broadcast(fmt::format(".doctor-{}-{}", host_name(), getpid()));
    std::string finding = folder.string();
    std::string problem;
    std::optional<Descriptor> file;
    if (ranks_.is_first()) {
      try {
        const std::string content(size_t{32} << 20, 'x');
        const Stopwatch stopwatch;
        write_file(probe, content);
        const auto free = static_cast<double>(fs::space(folder).available);
        finding +=
            fmt::format(": {} free, writes {}/s", format_bytes(free),
                        format_bytes(static_cast<double>(content.size()) / stopwatch.seconds()));
        if (free < 2e9)
          problem = "the paper's checkpoints need 2 GB. Free some, or choose another --out";
        file.emplace(probe, O_RDWR).try_lock();
      } catch (const Error& error) {
        problem = fmt::format("{}. Choose another --out", error.what());
      }
    }
    const bool is_written = !ranks_.broadcast(file ? "yes" : "").empty();
    if (is_written && !fs::exists(probe))
      problem = "it does not see rank 0's files. Choose an --out that all nodes share";
    std::array blind{is_locked(probe) ? 0.0 : 1.0};
    ranks_.sum(blind);
    if (is_written && blind[0] > 0) finding += "; locks do not reach all ranks, so pulses guard it";
    report("folder", finding, problem);
    if (file) fs::remove(probe);
  }

 private:
  // Prints rank 0's finding, and each different problem with the first rank that has it.
  void report(std::string_view subject, const std::string& finding,
              const std::string& problem = "") {
    const std::vector<std::string> problems = ranks_.gather(problem);
    const std::vector<std::string> hosts = ranks_.gather(host_name());
    std::map<std::string, int> first_with;
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      if (!problems[rank].empty()) first_with.emplace(problems[rank], rank);
    }
    is_content_ &= first_with.empty();
    if (!ranks_.is_first()) return;
    fmt::print("{:<4} {:<11} {}\n", first_with.empty() ? "ok" : "FIX", subject, finding);
    for (const auto& [text, rank] : first_with)
      fmt::print("     rank {} on {}: {}\n", rank, hosts[rank], text);
    std::fflush(stdout);
  }

  Communicator& ranks_;
  bool is_content_ = true;
};

}  // namespace

ExitCode doctor_command(const RunOptions& options) {
  return run_on_ranks([&](Communicator& ranks) {
    Doctor doctor(ranks);
    doctor.check_launcher();
    const CorePlan cores(ranks, options.threads);
    DeviceOptions wanted = options.device;
    wanted.threads = cores.bind_to_share();
    doctor.check_ranks(wanted.threads, cores.on_node());
    const std::unique_ptr<Device> device = open_device(wanted, ranks);
    doctor.check_device(*device);
    doctor.check_sums(*device);
    doctor.check_folder(options.out.empty() ? "." : options.out);
    return doctor.is_content() ? kDone : kFailed;
  });
}

}  // namespace tarjuma
