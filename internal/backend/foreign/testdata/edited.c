/* The tiny plug-in, with the statements in EDIT applied to its table t. The table may grow into more. */
#define kiln_plugin_entry tiny_entry
#include "tiny.c"
#undef kiln_plugin_entry

static kiln_status absent(uint32_t index, kiln_device_info *info, char *why) {
	strcpy(why, "install the card");
	return KILN_ABSENT;
}

static kiln_status endless(uint32_t index, kiln_device_info *info, char *why) { return describe(0, info, why); }

/* A later header has more members. */
static kiln_status later(uint32_t index, kiln_device_info *info, char *why) {
	memset(info + 1, 1, 1024 - sizeof *info);
	info->costly_modules = 1;
	return describe(index, info, why);
}

static kiln_status refuse(void *device, void *stream, void *kernel, const kiln_launch *l, char *why) { return fail(why, "launch", "the fan has stopped"); }

const kiln_plugin *kiln_plugin_entry(uint32_t version) {
	static struct { kiln_plugin t; void *more[4]; } all;
	kiln_plugin t = *tiny_entry(version);
	memset(all.more, 1, sizeof all.more);
	EDIT;
	all.t = t;
	return &all.t;
}
