
// A chain ends when the process that started it is killed, as a Dask worker may be.
#ifndef _WIN32
#include <unistd.h>

#include <thread>

const bool follows_parent = [] {
  std::thread([parent = getppid()] {
    while (getppid() == parent) usleep(200000);
    std::_Exit(1);
  }).detach();
  return true;
}();
#endif
