// SPDX-License-Identifier: GPL-3.0-or-later
/* usage: startup NAME...   Each NAME must be registered by now, or with a - before it must not. */
#include "check.h"
#include "registry.h"
#include "witness.h"

int main(int argc, char **argv)
{
	check(witness()->in_resolver, "registered before its IFUNC resolver runs");
	check(witness()->in_constructor, "registered before its constructor runs");
	for (int i = 1; i < argc; i++) {
		bool wanted = argv[i][0] != '-';

		check(!!count_registered(argv[i] + !wanted) == wanted, "%s is %sregistered",
		      argv[i] + !wanted, wanted ? "" : "not ");
	}
	check(registry_matches_maps(), "the registry matches the mappings");
	return checks_done();
}
