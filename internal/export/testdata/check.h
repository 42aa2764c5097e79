#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static kiln_error error;

#define CHECK(holds) \
	((holds) ? (void)0 : (fprintf(stderr, "%s:%d: %s; last error: %s\n", __FILE__, __LINE__, #holds, error.message), exit(1)))
#define FAILS(call, want, text) CHECK((call) == (want) && error.status == (want) && strstr(error.message, text))
