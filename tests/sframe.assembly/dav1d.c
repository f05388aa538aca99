// SPDX-License-Identifier: GPL-3.0-or-later
/* The argument is a small file of AV1, without a container. */
#include <dav1d/dav1d.h>
#include <stdio.h>

#include "check.h"
#include "work.h"

static Dav1dContext *decoder;
static uint8_t stream[1 << 16];
static size_t size;

void prepare(const char *argument)
{
	FILE *file = fopen(argument, "re");
	Dav1dSettings settings;

	require(file);
	size = fread(stream, 1, sizeof(stream), file);
	require(feof(file));
	fclose(file);

	dav1d_default_settings(&settings);
	settings.n_threads = 1;
	require(!dav1d_open(&decoder, &settings));
}

static void keep_stream(__attribute__((unused)) const uint8_t *bytes, __attribute__((unused)) void *cookie)
{
}

void work(void)
{
	Dav1dPicture picture = { 0 };
	int nr_pictures = 0;
	Dav1dData data;

	require(!dav1d_data_wrap(&data, stream, size, keep_stream, NULL) && !dav1d_send_data(decoder, &data));
	for (; !dav1d_get_picture(decoder, &picture); nr_pictures++)
		dav1d_picture_unref(&picture);
	require(nr_pictures > 1);
}
