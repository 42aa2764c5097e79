// A rank that builds one program, and prints the number of its device.
#include "check.h"

int main(int argc, char **argv) {
  kiln_device device;
  kiln_program program;
  kiln_device_info info;
  (void)one;
  OK(kiln_open(NULL, 1, KILN_LOCAL_RANK, &device));
  OK(kiln_describe(device, &info));
  if (argc > 1) OK(kiln_build(device, argv[1], NULL, &program));
  printf("%s\n", info.name);
  OK(kiln_shutdown());
  return 0;
}
