/* All the frames of a binary as text, so that tests can compare two builds or two ways to read one.
 */
#ifndef TESTS_SUPPORT_FRAME_LISTING_H
#define TESTS_SUPPORT_FRAME_LISTING_H

#include "recording.h"

enum listing_flag {
    WITH_LINES = 1 << 0,
    ONLY_SYMBOLS = 1 << 1, /* as a profile without lines and inlined calls reads them */
};

/*
 * Each distinct frame in .text gets a line "function|signature|declaration|file:line|flags", with
 * base names for paths and "folded" as the only flag. Notices follow. It starts with a newline.
 */
const char *list_frames(const char *path, unsigned flags);

#endif
