// SPDX-License-Identifier: GPL-3.0-or-later
// Frames as Go 1.20 makes them, with each length of the instruction that saves BP.
// Each function has 30,000 bytes that never run, so that it shows in a count of bytes.
#include "textflag.h"

#define TEN(code) code; code; code; code; code; code; code; code; code; code

#define OPEN(size) \
	ADJSP $size; MOVQ BP, (size-8)(SP); LEAQ (size-8)(SP), BP; \
	TESTQ BP, BP; JNE body; TEN(TEN(TEN(TEN(INCQ AX)))); body:

#define CLOSE(size) MOVQ (size-8)(SP), BP; ADJSP $-size; RET

TEXT ·small(SB), NOSPLIT|NOFRAME, $0
	OPEN(8)
	CLOSE(8)

TEXT ·medium(SB), NOSPLIT|NOFRAME, $0
	OPEN(24)
	CALL ·small(SB)
	CLOSE(24)

TEXT ·large(SB), NOSPLIT|NOFRAME, $0
	OPEN(264)
	CALL ·medium(SB)
	CLOSE(264)
