#pragma once

namespace tarjuma {

// From now on this signal only raises the flag below. A second SIGINT still ends the process.
void stop_gracefully_on(int signal);
bool stop_requested();

}  // namespace tarjuma
