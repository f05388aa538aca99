// SPDX-License-Identifier: GPL-3.0-or-later
// usage: lli chain.ll SECONDS
// A hot loop under a few calls, with exceptions.  lli names nothing, so this writes its own perf map.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <unistd.h>

#define APART __attribute__((noinline))

APART uint64_t hot(uint64_t value)
{
	for (int i = 0; i < 200000; i++)
		value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9 + i;
	return value;
}

APART uint64_t inner(uint64_t value)
{
	volatile uint64_t room[9] = { value };

	value = hot(value);
	if (value % 16 == 0)
		throw value;
	return value + room[0];
}

APART uint64_t outer(uint64_t value)
{
	try {
		return inner(value) + 1;
	} catch (uint64_t thrown) {
		return thrown + 2;
	}
}

APART void run(time_t end)
{
	int last = 100 * atoi(getenv("SCALE") ?: "1");
	uint64_t value = 1;

	for (int round = 0; round <= last || time(nullptr) < end; round++) {
		value = outer(value);
		if (round == last && printf("%lx\n", value))
			fflush(stdout);
	}
}

int main(int, char **argv)
{
	struct function { uintptr_t start; const char *name; } functions[] = {
		{ (uintptr_t)hot, "hot" }, { (uintptr_t)inner, "inner" }, { (uintptr_t)outer, "outer" },
		{ (uintptr_t)run, "run" },
	};
	char path[32];

	std::sort(functions, functions + 4, [](const function &a, const function &b) { return a.start < b.start; });
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	for (int i = 0; i < 4; i++)
		fprintf(map, "%lx %lx %s\n", functions[i].start, i < 3 ? functions[i + 1].start - functions[i].start : 128,
			functions[i].name);
	fclose(map);
	run(time(nullptr) + atoi(argv[1]));
	return 0;
}
