// SPDX-License-Identifier: GPL-3.0-or-later
/* The argument is the side of a picture to compress and expand.  JSIMD_FORCESSE2=1 chooses other routines. */
#include <stdio.h>
#include <stdlib.h>
#include <jpeglib.h>

#include "check.h"
#include "work.h"

static struct jpeg_compress_struct compressor;
static struct jpeg_decompress_struct expander;
static struct jpeg_error_mgr errors;
static JSAMPROW row;

void prepare(const char *argument)
{
	compressor.err = expander.err = jpeg_std_error(&errors);
	jpeg_create_compress(&compressor);
	jpeg_create_decompress(&expander);
	compressor.image_width = compressor.image_height = atoi(argument);
	compressor.input_components = 3;
	compressor.in_color_space = JCS_RGB;
	jpeg_set_defaults(&compressor);

	row = malloc(3 * compressor.image_width);
	require(row);
	for (unsigned int i = 0; i < 3 * compressor.image_width; i++)
		row[i] = i * i;
}

void work(void)
{
	unsigned char *file = NULL;
	unsigned long size = 0;

	jpeg_mem_dest(&compressor, &file, &size);
	jpeg_start_compress(&compressor, TRUE);
	while (compressor.next_scanline < compressor.image_height)
		jpeg_write_scanlines(&compressor, &row, 1);
	jpeg_finish_compress(&compressor);

	jpeg_mem_src(&expander, file, size);
	jpeg_read_header(&expander, TRUE);
	jpeg_start_decompress(&expander);
	while (expander.output_scanline < expander.output_height)
		jpeg_read_scanlines(&expander, &row, 1);
	jpeg_finish_decompress(&expander);
	free(file);
}
