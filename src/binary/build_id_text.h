#ifndef PFL_BINARY_BUILD_ID_TEXT_H
#define PFL_BINARY_BUILD_ID_TEXT_H

#include "binary/binary.h"

struct pfl_build_id_text {
    char text[2 * PFL_BUILD_ID_LARGEST + 1];
};

/* The build id in hexadecimal, or "". */
static inline struct pfl_build_id_text pfl_identity_hex(const struct pfl_identity *identity)
{
    struct pfl_build_id_text hex = {""};
    for (size_t i = 0; i < 2 * (size_t)identity->build_id_size; i++)
        hex.text[i] = "0123456789abcdef"[identity->build_id[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return hex;
}

#endif
