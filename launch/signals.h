#pragma once

namespace tarjuma {

// From now on this signal only requests a stop. A second SIGINT still ends the process.
void stop_gracefully_on(int signal);

}  // namespace tarjuma
