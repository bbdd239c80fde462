/* Recordings of tests/programs/Cart.java, whose truth is known, and what they must show. */
#ifndef TESTS_SUPPORT_JAVA_H
#define TESTS_SUPPORT_JAVA_H

#include "recording.h"

#define CART "com\\.shop\\.Cart"

/* Compiles it into the current directory, for Java 11, unless that is done. */
void build_cart(const char *javac);

/* The folded report of perf.data, as a person sees it. */
#define java_stacks() folded_with("--frames=language")

/* In perf.data, no exact frame has a caller that it cannot have. */
void expect_legal_java_stacks(void);

/* That, and 99% of the samples in Java are named, and 98% are whole. */
void expect_sound_java_stacks(void);

/* For a recording of the way that they name. */
void expect_cart_shares(double tolerance);
void expect_cart_routines(void);
void expect_cart_calls(void);
void expect_cart_guests(void);
void expect_cart_deoptimised(void);

/* These record with that launcher, as `launch` says, and then judge. */
void check_java_shares(const char *java, const struct launch *launch);
void check_java_calls(const char *java);
void check_java_changing_code(const char *java);
void check_java_attaching(const char *java, const struct launch *launch);

#endif
