/* Loads pool.go, and watches the threads of the process. */
#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pool.h"

#include "check.h"

static const kiln_function *(*lookup)(const char *);

/* A thread that has been joined may be listed a little longer. */
static int has_threads(int want) {
	for (int tries = 0; tries < 1000; tries++, usleep(1000)) {
		int count = -2;
		DIR *dir = opendir("/proc/self/task");
		while (readdir(dir)) count++;
		closedir(dir);
		if (count == want) return 1;
	}
	return 0;
}

static void add(int64_t n, int workers, int times) {
	int32_t *x = calloc((size_t)n, sizeof *x);
	void *arguments[] = {&x, &n};
	kiln_shape shape = kiln_for(n);
	shape.workers = workers;
	for (int i = 0; i < times; i++) CHECK(lookup("Add")->launch(shape, arguments, NULL) == KILN_OK);
	for (int i = 0; i < n; i++) CHECK(x[i] == times);
	free(x);
}

static void chain(int workers) {
	int32_t turn = 0, *pointer = &turn;
	uint32_t out[40], *data = out;
	int64_t n = 40;
	void *arguments[] = {&pointer, &data, &n};
	kiln_shape shape = kiln_grid(n, 1);
	shape.workers = workers;
	CHECK(lookup("Chain")->launch(shape, arguments, &error) == KILN_OK && turn == n);
}

static void *crowd(void *unused) {
	add(300000, 3, 200);
	return unused;
}

static void too_many_lines(void) {
	char line[100], last[100];
	int count = 0;
	CHECK(freopen("lines", "w+", stdout) && lookup("Chat")->launch(kiln_grid(100, 100), NULL, &error) == KILN_OK);
	for (rewind(stdout); fgets(line, sizeof line, stdout); count++) strcpy(last, line);
	CHECK(count == 8192 && !strcmp(last, "kiln: 1809 more lines were dropped; a launch keeps 8191\n"));
}

int main(void) {
	void *library = dlopen("./pool.so", RTLD_NOW);
	CHECK(library);
	*(void **)&lookup = dlsym(library, "kiln_pool_lookup");
	add(2000, 0, 100);
	add(1 << 22, 1, 1);
	CHECK(has_threads(1));
	chain(3);
	CHECK(has_threads(3));
	add(1 << 22, 5, 2);
	CHECK(has_threads(5));

	int status;
	if (!fork()) {
		chain(2);
		exit(!has_threads(2));
	}
	CHECK(wait(&status) > 0 && status == 0);

	pthread_t callers[4];
	for (int i = 0; i < 4; i++) pthread_create(&callers[i], NULL, crowd, NULL);
	for (int i = 0; i < 4; i++) pthread_join(callers[i], NULL);
	too_many_lines();
	CHECK(!dlclose(library) && has_threads(1));
}
