#pragma once

#include <cstdint>
#include <string>

// What this process is doing, for the watchdog.
namespace tarjuma {

struct Activity {
  std::string phase = "starting";
  int64_t step = 0;  // Zero outside a stage's updates.
  bool is_waiting = false;
  uint64_t beats = 0;
};

void enter_phase(std::string phase, int64_t step = 0);
// A piece of work is done. Any thread may say so.
void beat();
Activity current_activity();

// For as long as it lives, this process is waiting for other ranks.
class Waiting {
 public:
  Waiting();
  ~Waiting();
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
};

}  // namespace tarjuma
