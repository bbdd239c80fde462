#ifndef PFL_CODEC_SWAP_H
#define PFL_CODEC_SWAP_H

#include "codec/layout.h"

/*
 * Converts the body of an aligned record from the other byte order, in place. Payloads, stacks and
 * the records of tools stay as they are. One that is malformed is left for the decoder to refuse.
 */
void pfl_record_swap(const struct perflet_codec *codec, struct perf_event_header *header);

#endif
