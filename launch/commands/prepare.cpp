#include <spdlog/spdlog.h>

#include "launch/launch.h"
#include "launch/ranks.h"
#include "launch/signals.h"

namespace tarjuma {

ExitCode prepare_command(const RunOptions& options) {
  stop_on_signals();
  return run_on_ranks([&](Communicator& ranks) {
    const Launch launch(options, ranks);
    return launch.in_run_folder("the data is prepared", [&] {
      spdlog::info("the data is in {}", launch.provide_data().string());
    });
  });
}

}  // namespace tarjuma
