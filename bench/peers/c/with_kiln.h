#include <kiln.h>
#include <stdio.h>
#include <stdlib.h>

#define OK(call) \
  if (call) fprintf(stderr, "%s\n", kiln_message()), exit(1)

static kiln_device device;

static void our_open(void) { OK(kiln_open(NULL, 0, 0, &device)); }

static kiln_kernel our_build(const char *path, const char *name) {
  kiln_program program;
  kiln_kernel kernel;
  OK(kiln_build(device, path, NULL, &program) || kiln_get_kernel(program, name, &kernel));
  return kernel;
}
