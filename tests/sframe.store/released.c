// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: released KIND FILE PATH [TABLE]
 * Print the record that sframectl 0.1 put in the store's "sources" for FILE, which
 * the store knows as PATH.  Only the hash of the file's frames is made up.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "check.h"
#include "dl-sframe-format.h"

static uint64_t stamp_of(const struct stat *status)
{
	const uint64_t facts[] = {
		status->st_ino, status->st_size, status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
		status->st_ctim.tv_sec, status->st_ctim.tv_nsec,
	};
	uint64_t hash = SFRAME_HASH_START;

	for (size_t i = 0; i < sizeof(facts); i++)
		hash = sframe_hash(hash, ((const unsigned char *)facts)[i]);
	return hash;
}

static uint64_t address_of(const char *name)
{
	unsigned char id[sframe_longest_id];
	struct sframe_key key = { .id = id };

	for (; *name != '-'; name += 2)
		require(sscanf(name, "%2hhx", &id[key.id_size++]) == 1);
	require(sscanf(name + 1, "%" SCNx32, &key.layout) == 1);
	return sframe_key_address(&key);
}

static uint64_t hash_of(const char *path)
{
	uint64_t hash = SFRAME_HASH_START;
	FILE *file = fopen(path, "r");

	require(file);
	for (int byte; (byte = getc(file)) != EOF;)
		hash = sframe_hash(hash, byte);
	fclose(file);
	return hash;
}

int main(int argc, char **argv)
{
	struct stat status;

	require(argc >= 4 && !stat(argv[2], &status));
	printf("%s %" PRIx64 " ", argv[1], stamp_of(&status));
	if (argc > 4)
		printf("%s %" PRIx64 " 1 %" PRIx64 " %d", basename(argv[4]), address_of(basename(argv[4])),
		       hash_of(argv[4]), !!(status.st_mode & S_IROTH));
	else
		printf("- 0 0 0 0");
	printf(" %s%c", argv[3], '\0');
	return 0;
}
