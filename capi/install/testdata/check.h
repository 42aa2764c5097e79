// How the test programs fail.
#include <kiln.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TRUE(fact) \
  if (!(fact)) printf("%s:%d: not %s; the last message is: %s\n", __FILE__, __LINE__, #fact, kiln_message()), exit(1)
#define OK(call) TRUE((call) == KILN_OK)
#define FAILS(call, status, words) TRUE((call) == status && strstr(kiln_message(), words))

static const int64_t one[3] = {1, 1, 1};
