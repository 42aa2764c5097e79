// Another library's work is ordered, though a wait has come between kiln_pointer and it. The driver is the fake one.
#include <dlfcn.h>

#include "check.h"

int main(void) {
  int (*calls)(const char *) = (int (*)(const char *))dlsym(dlopen(getenv("KILN_CUDA_DRIVER"), RTLD_NOW), "fakeCalls");
  kiln_device device;
  kiln_buffer x, view;
  void *address;
  (void)one;
  OK(kiln_open("cuda", 0, 0, &device));
  OK(kiln_alloc(device, KILN_BYTES, 8, 0, &x));
  OK(kiln_view(x, KILN_BYTES, 4, 4, &view));
  OK(kiln_pointer(view, &address));
  OK(kiln_wait(device, 0));
  // The library queues its work on stream 0 here.
  OK(kiln_set_stream(1));
  int before = calls("cuStreamWaitEvent");
  OK(kiln_zero(x, 0, 8));
  TRUE(calls("cuStreamWaitEvent") == before + 1);
  puts("done");
  return 0;
}
