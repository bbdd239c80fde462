/* What must hold of every version of Node. Each takes the command, and records programs/calls.js.
 */
#ifndef TESTS_SUPPORT_JAVASCRIPT_H
#define TESTS_SUPPORT_JAVASCRIPT_H

#include "recording.h"

/* With room for young objects, names do not depend on how soon the recorder gets a CPU. */
#define ROOMY_HEAP "--min-semi-space-size=64"

/* Skips unless that command is one of the versions that are read, and this machine can be. */
#define need_node(node) \
    skip_unless(is_known_node(node), "Node 20, 22 or 24 on x86-64 is not installed")
bool is_known_node(const char *node);

/* Returns the name of a copy that any user can read. */
const char *copy_of_calls(void);

/* Of the samples in JavaScript, 99% are named and 98% are whole. */
void expect_named_and_whole(const char *lines);

/* Among the stacks of calls.js's tangle in perf.data, none that is marked exact is illegal. */
void expect_legal_tangle(void);

void check_tiers(const char *node);
void check_moving_code(const char *node);
void check_fast_turns(const char *node, const struct launch *launch);
void check_foreign_frames(const char *node);
void check_attaching(const char *node, const struct launch *launch);
void check_waits(const char *node);

#endif
