// A cuBLASLt that finds no algorithm, and counts its handles and the products that it is given all the same.

static int open_handles, given;

int handles(void) { return open_handles; }
int products(void) { return given; }

int cublasLtCreate(void **handle) { *handle = &open_handles, open_handles++; return 0; }
int cublasLtDestroy(int *handle) { --*handle; return 0; }
int cublasLtMatmul(void) { given++; return 0; }
const char *cublasLtGetStatusName(void) { return "failed"; }

#define IDLE(name) int cublasLt##name(void) { return 0; }
#define OBJECT(name) IDLE(name##Create) IDLE(name##SetAttribute) IDLE(name##Destroy)
OBJECT(MatmulDesc)
OBJECT(MatrixLayout)
OBJECT(MatmulPreference)
IDLE(MatmulAlgoGetHeuristic)
